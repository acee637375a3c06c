// The entry of the code that runs node graphs for rays, which a page downloads only when a material has one.
export { NodeEvaluator } from './evaluator.js';
export { NodeGraph } from './node-graph.js';
