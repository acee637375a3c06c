import { float, instanceIndex, positionLocal, uint, uniform, vec2, vec4, vertexIndex } from 'three/tsl';
import { FloatType, Layers, NoBlending, NodeMaterial, RenderTarget } from 'three/webgpu';
import type { Camera, Mesh, WebGPURenderer } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { nothing, withOverrides } from '../../internals/overrides.js';
import { drawingTo } from '../../materials/drawing-to.js';
import type { AnyMaterial } from '../../materials/kinds.js';

/** Which vertices of which instances. */
export interface Selection {
  /** Every so many. */
  stride: number;
  instances: number;
}

const WIDTH = 1024;
/** In a texel's fourth channel: a vertex was drawn here. No clear colour has it. */
export const CAPTURED = 2;

const everyLayer = new Layers();
everyLayer.enableAll();

/** Runs a material's own vertex program on a mesh, and reads back where it puts the vertices. */
export class VertexCapture {
  readonly #renderer: WebGPURenderer;
  readonly #source: AnyMaterial & Partial<Pick<NodeMaterial, 'positionNode'>>;
  readonly #material = new NodeMaterial();
  readonly #target = new RenderTarget(WIDTH, 1, { type: FloatType, depthBuffer: false });
  readonly #stride = uniform(1, 'uint');
  readonly #perInstance = uniform(1, 'uint');
  readonly #rows = uniform(1);
  readonly #standIns = new WeakMap<Mesh, Mesh>();

  constructor(renderer: WebGPURenderer, source: AnyMaterial) {
    this.#renderer = renderer;
    this.#source = source;
    // Each vertex is drawn as a point on a texel of its own, and those between the chosen ones are clipped.
    const texel = vertexIndex.div(this.#stride).add(instanceIndex.mul(this.#perInstance));
    const pixel = vec2(float(texel.mod(uint(WIDTH))), float(texel.div(uint(WIDTH)))).add(0.5);
    const place = pixel.div(vec2(WIDTH, this.#rows)).mul(vec2(2, -2)).add(vec2(-1, 1));
    Object.assign(this.#material, {
      blending: NoBlending,
      depthTest: false,
      depthWrite: false,
      fog: false,
      userData: source.userData,
      vertexNode: vec4(place, float(vertexIndex.mod(this.#stride)).mul(2).add(0.5), 1),
      fragmentNode: vec4(positionLocal, CAPTURED),
    });
  }

  /** Four floats for each chosen vertex, instance after instance, in the mesh's space. Bones and morph targets rest. */
  async read(mesh: Mesh, camera: Camera, { stride, instances }: Selection): Promise<Float32Array> {
    const renderer = this.#renderer;
    const perInstance = Math.ceil(mesh.geometry.attributes.position.count / stride);
    const rows = Math.ceil((perInstance * instances) / WIDTH);
    this.#stride.value = stride;
    this.#perInstance.value = perInstance;
    this.#rows.value = rows;
    this.#target.setSize(WIDTH, rows);
    this.#copyProgram();
    const draw = (): void =>
      drawingTo(renderer, this.#target, () => renderer.render(this.#standIn(mesh, instances), camera));
    const counts = 'isInstancedBufferGeometry' in mesh.geometry ? { instanceCount: instances } : {};
    withOverrides(mesh.geometry, counts, draw);
    return (await renderer.readRenderTargetPixelsAsync(this.#target, 0, 0, WIDTH, rows)) as Float32Array;
  }

  dispose(): void {
    this.#material.dispose();
    this.#target.dispose();
  }

  #copyProgram(): void {
    const { positionNode = null, displacementMap = null, displacementScale, displacementBias } = this.#source;
    const material: NodeMaterial & Pick<AnyMaterial, 'displacementMap'> = this.#material;
    if (positionNode !== material.positionNode || displacementMap !== material.displacementMap)
      material.needsUpdate = true;
    Object.assign(material, { positionNode, displacementMap, displacementScale, displacementBias });
  }

  /** The mesh as points. It inherits from the mesh, so that a node which reads any property of its object still can. */
  #standIn(mesh: Mesh, instances: number): Mesh {
    const standIn = getOrCreate(this.#standIns, mesh, () =>
      Object.assign(Object.create(mesh) as Mesh, {
        isMesh: false,
        isSkinnedMesh: false,
        isPoints: true,
        visible: true,
        frustumCulled: false,
        static: false,
        updateMatrixWorld: nothing,
        onBeforeRender: nothing,
        onAfterRender: nothing,
        children: [],
        layers: everyLayer,
        material: this.#material,
        morphTargetInfluences: mesh.morphTargetInfluences?.map(() => 0),
      }),
    );
    return Object.assign(standIn, { count: instances });
  }
}
