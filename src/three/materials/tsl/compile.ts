// Turns a TSL graph into instructions, by running its functions as three's builder would.
import { nodeObject } from 'three/tsl';
import type { Material, Node } from 'three/webgpu';
import { runFunction } from '../../internals/tsl-functions.js';
import { typeOf, type FunctionBody, type OperationFields } from '../../internals/tsl-nodes.js';
import { constant, inputFor, product, unsupported } from './inputs.js';
import { Program, type Instruction } from './program.js';
import { TRACED_CONTEXT } from './when-traced.js';
import { componentsOf, conversionTo, OPERATIONS, select, swizzled, valueOf, withComponents } from './values.js';
import type { Operation } from './values.js';

type AnyNode = Node & OperationFields;

const WRAPPERS = new Set(['VarNode', 'VaryingNode', 'SubBuildNode', 'ContextNode', 'IsolateNode', 'InspectorNode']);
const NOTHING = constant([0]);

const applied = (operation: Operation, ...inputs: Instruction[]): Instruction => ({
  inputs,
  run: (values) => operation(...values),
});

class Compiler {
  readonly #material: Material;
  /** What each variable holds by now. */
  #variables = new Map<Node, Instruction>();
  /** What an expression was worth where it was written, should it be assigned to later. */
  readonly #declared = new Map<Node, Instruction>();
  /** A function is called once, however often its result is read. */
  readonly #calls = new Map<Node, Instruction>();
  /** Expressions that have been compiled since the last assignment. */
  #known = new Map<Node, Instruction>();
  /** Statements that the CPU cannot follow, such as an early return. They put the whole result in doubt. */
  readonly doubts: Instruction[] = [];

  constructor(material: Material) {
    this.#material = material;
  }

  readonly compile = (node: Node): Instruction => {
    let instruction = this.#variables.get(node) ?? this.#calls.get(node) ?? this.#known.get(node);
    if (!instruction) {
      instruction = inputFor(node, this.#material, this.compile) ?? this.#translate(node as AnyNode);
      this.#known.set(node, instruction);
    }
    return instruction;
  };

  #translate(node: AnyNode): Instruction {
    const type = typeOf(node);
    if (WRAPPERS.has(type)) return this.compile(node.node);
    if (node.shaderNode && 'rawInputs' in node) {
      this.#calls.set(node, this.#call(node.shaderNode.jsFunc, node.rawInputs ?? []));
      return this.#calls.get(node)!;
    }
    if (node.jsFunc) return this.#call(node.jsFunc, []);
    switch (type) {
      case 'ConstNode':
        return valueOf(node.value) ? constant(valueOf(node.value)!) : unsupported('a matrix', []);
      case 'OperatorNode':
      case 'MathNode':
        return this.#operate(node);
      case 'ConvertNode':
        return this.#convert(node.convertTo, this.compile(node.node));
      case 'JoinNode':
        return this.#convert(
          node.nodeType!,
          applied((...parts) => parts.flat(), ...node.nodes.map(this.compile)),
        );
      case 'SplitNode':
        return this.#split(node);
      case 'SetNode':
        return this.#set(this.compile(node.sourceNode), node.components, this.compile(node.targetNode));
      case 'FlipNode': {
        const flipped = componentsOf(node.components);
        return applied(
          (value) => value.map((x, i) => (flipped.includes(i) ? 1 - x : x)),
          this.compile(node.sourceNode),
        );
      }
      case 'ConditionalNode':
        return this.#branch(this.compile(node.condNode), node.ifNode, node.elseNode);
      case 'AssignNode':
        return this.#assign(node.targetNode as AnyNode, node.sourceNode);
      case 'LoopNode':
        return this.#loop(node);
      default:
        return this.#unknown(node);
    }
  }

  #operate(node: AnyNode): Instruction {
    const name = node.op ?? node.method!;
    const inputs = [node.aNode, node.bNode, node.cNode].flatMap((input) => (input ? [this.compile(input)] : []));
    if (name === '*') return product(inputs[0], inputs[1]);
    const operation = OPERATIONS[name];
    return operation ? applied(operation, ...inputs) : unsupported(name, inputs);
  }

  #convert(type: string, input: Instruction): Instruction {
    const conversion = conversionTo(type);
    if (!conversion) return unsupported(type, [input]);
    const keeps = ({ vec4: 'all', vec3: 'color', color: 'color' } as const)[type];
    return { ...applied(conversion, input), keeps };
  }

  #split({ node, components }: AnyNode): Instruction {
    const taken = componentsOf(components);
    const keeps = ({ xyzw: 'all', xyz: 'color', w: 'alpha' } as const)[components];
    return { ...applied((value) => swizzled(value, taken), this.compile(node)), keeps };
  }

  #set(whole: Instruction, swizzle: string, part: Instruction): Instruction {
    const components = componentsOf(swizzle);
    return applied((value, source) => withComponents(value, components, source), whole, part);
  }

  #assign(target: AnyNode, source: Node): Instruction {
    const isPart = typeOf(target) === 'SplitNode';
    const variable = isPart ? target.node : target;
    const declared = this.#declared.get(variable);
    if (declared && !this.#variables.has(variable)) this.#variables.set(variable, declared);
    const [before, given] = [this.compile(variable), this.compile(source)];
    if (typeOf(variable) === 'ArrayElementNode') this.doubts.push(unsupported('an array', [given]));
    this.#variables.set(variable, this.#set(before, isPart ? target.components : 'xyzw', given));
    this.#known = new Map();
    return NOTHING;
  }

  /** Runs both sides, and leaves in each variable that either assigned a choice between the two. */
  #branch(condition: Instruction, whenTrue: Node, whenFalse: Node | null): Instruction {
    const [before, doubtsBefore] = [this.#variables, this.doubts.length];
    const [taken, skipped] = [whenTrue, whenFalse].map((side) => {
      this.#variables = new Map(before);
      const result = side ? this.compile(side) : NOTHING;
      if (side && 'jsFunc' in side) this.#known = new Map();
      return { result, variables: this.#variables };
    });
    this.#variables = before;
    // Where a statement in doubt runs depends on the condition.
    if (this.doubts.length > doubtsBefore) this.doubts.push(condition);
    for (const variable of new Set([...taken.variables.keys(), ...skipped.variables.keys()])) {
      const [a, b] = [taken, skipped].map(({ variables }) => variables.get(variable) ?? this.compile(variable));
      before.set(variable, a === b ? a : applied(select, condition, a, b));
    }
    return applied(select, condition, taken.result, skipped.result);
  }

  /** The CPU runs no loops, but the body is followed once for what it reads. */
  #loop(node: AnyNode): Instruction {
    const condition = unsupported(
      'Loop',
      [...node.getChildren()].filter((child) => !('shaderNode' in child)).map(this.compile),
    );
    const counters = new Proxy({}, { get: () => nodeObject(0) });
    const body = { jsFunc: () => (node.params.at(-1) as FunctionBody)(counters), updateBeforeType: 'none' };
    return this.#branch(condition, body as unknown as Node, null);
  }

  #unknown(node: AnyNode): Instruction {
    const type = typeOf(node);
    const instruction = unsupported(type, [...node.getChildren()].map(this.compile));
    if (type === 'ExpressionNode')
      this.doubts.push(
        unsupported('Return, Break, Continue or Discard', [], node.snippet === 'discard' ? 'discard' : undefined),
      );
    // A node of the application's own may read anything.
    const isPure =
      /^(FunctionCall|Function|FunctionOverloading|Code|ArrayElement|Array|Bitcast|Rotate|Expression)Node$/;
    return isPure.test(type) ? instruction : { ...instruction, reads: 'place' };
  }

  #call(body: FunctionBody, given: unknown[]): Instruction {
    let ran: ReturnType<typeof runFunction>;
    try {
      ran = runFunction(body, given, { material: this.#material, context: TRACED_CONTEXT });
    } catch {
      return unsupported('a function that needs the builder', [], 'place');
    }
    for (const statement of ran.statements) {
      const value = this.compile(statement);
      if (typeOf(statement) === 'VarNode') this.#variables.set(statement, value);
      else this.#declared.set(statement, value);
    }
    return ran.result ? this.compile(ran.result) : NOTHING;
  }
}

export function compileGraph(node: Node, material: Material): Program {
  const compiler = new Compiler(material);
  const result = compiler.compile(node);
  return new Program(compiler.doubts.length > 0 ? applied((value) => value, result, ...compiler.doubts) : result);
}
