// How TSL's nodes look inside, for the code that runs them on the CPU.
import type { BufferAttribute, InterleavedBufferAttribute, Node } from 'three/webgpu';

export type FunctionBody = (...parameters: unknown[]) => unknown;

/** The fields that the nodes which compute a value have between them. Each type of node has only its own. */
export interface OperationFields {
  node: Node;
  nodes: Node[];
  value: unknown;
  op?: string;
  method?: string;
  aNode: Node;
  bNode?: Node | null;
  cNode?: Node | null;
  condNode: Node;
  ifNode: Node;
  elseNode: Node | null;
  sourceNode: Node;
  targetNode: Node;
  components: string;
  convertTo: string;
  jsFunc?: FunctionBody;
  shaderNode?: { jsFunc: FunctionBody };
  rawInputs: unknown[] | null;
  params: unknown[];
  snippet?: string;
}

/** The fields that the nodes which read a value have between them. */
export interface InputFields {
  type?: string | null;
  node?: unknown;
  value?: unknown;
  array?: unknown[];
  scope?: string;
  object?: unknown;
  uvNode?: Node | null;
  uniformType?: string;
  attribute?: BufferAttribute | InterleavedBufferAttribute | null;
  getValueFromReference?: (object: unknown) => unknown;
  getAttributeName?: () => string;
  isVarNode?: boolean;
  isConstNode?: boolean;
  isUniformNode?: boolean;
  isTextureNode?: boolean;
  isBufferNode?: boolean;
  isMaterialReferenceNode?: boolean;
}

export const typeOf = (node: Node): string => (node.constructor as { type?: string }).type ?? node.constructor.name;
