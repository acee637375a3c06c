import { context, overrideNodes } from 'three/tsl';
import { DoubleSide, NodeMaterial, OrthographicCamera } from 'three/webgpu';
import type { Material, Node } from 'three/webgpu';
import { TRACED_CONTEXT } from './when-traced.js';

/** No view is the right one for what rays see, so graphs get this. */
export const STAND_IN_CAMERA = new OrthographicCamera();

const OWN_KEYS = new Set(Object.keys(new NodeMaterial()));

/** `node` as rays see it, with each of the nodes that `overrides` lists replaced by its partner. */
export function forRays<Type>(node: Node<Type>, overrides: [Node, Node][], more: object = {}): Node<Type> {
  return context(overrideNodes(overrides, node), { ...TRACED_CONTEXT, ...more }) as unknown as Node<Type>;
}

/** Draws a part of another material's graph, at `clipPosition`. */
export class StandIn extends NodeMaterial {
  readonly #original: Material;
  readonly #clipPosition: Node<'vec4'>;

  constructor(original: Material, clipPosition: Node<'vec4'>, fragment: Node) {
    super();
    this.#original = original;
    this.#clipPosition = clipPosition;
    Object.assign(this, { side: DoubleSide, fog: false, depthTest: false, depthWrite: false, forceSinglePass: true });
    this.fragmentNode = fragment;
    this.follow();
  }

  /** Takes over what `materialColor` and the like read. */
  follow(): void {
    const original = this.#original;
    for (const [key, value] of Object.entries(original) as [string, unknown][])
      if (!OWN_KEYS.has(key) && !/^(is[A-Z]|_)|Node$/.test(key) && key !== 'displacementMap')
        Reflect.set(this, key, value);
    this.opacity = original.opacity;
    this.alphaTest = original.alphaTest;
  }

  /** With a `vertexNode` in its place, three would work out positions and normals from the clip position. */
  override setupModelViewProjection(): Node<'vec4'> {
    return this.#clipPosition;
  }
}
