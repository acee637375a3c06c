// What the examples get for `three-rtgi` in a test: the same, with options that SwiftShader can afford.
import { RTGI as Real } from '../../src/index.js';

export * from '../../src/index.js';

export class RTGI extends Real {
  constructor(renderer, scene, camera, options) {
    super(renderer, scene, camera, { ...options, ...JSON.parse(import.meta.env.RTGI_OPTIONS) });
    Object.assign(globalThis, { gi: this });
  }
}
