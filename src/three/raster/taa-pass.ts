// The pass of the temporal anti-aliasing, on plain WebGPU. As a render of three's it would take the main thread five
// times as long.
import { viewOf } from '../../engine/index.js';
import { sameItems } from '../../util/maps.js';
import { code } from './taa.gen.js';

const label = 'RTGI anti-aliasing';

const ENTRY_POINTS = `
struct Inputs { view_from_clip: mat4x4f, range: vec4f, previousDepth: vec4f, frame: vec4f }
struct Outputs { @location(0) color: vec4f, @location(1) state: vec4f }
@group(0) @binding(0) var<uniform> inputs: Inputs;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var colors: texture_2d<f32>;
@group(0) @binding(3) var velocities: texture_2d<f32>;
@group(0) @binding(4) var depths: texture_depth_2d;
@group(0) @binding(5) var history: texture_2d<f32>;
@group(0) @binding(6) var states: texture_2d<f32>;
@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(4.0 * vec2f(vec2u(i & 1, i >> 1)) - 1.0, 0.0, 1.0);
}
@fragment fn resolve(@builtin(position) place: vec4f) -> Outputs {
  let uv = place.xy / vec2f(textureDimensions(colors));
  let result = antialiased(colors, velocities, depths, history, bilinear, states, uv,
    inputs.view_from_clip, inputs.range, inputs.previousDepth, inputs.frame);
  return Outputs(result[0], result[1]);
}`;

export class TaaPass {
  /** The shader's `Inputs`. */
  readonly inputs = new Float32Array(28);
  readonly #device: GPUDevice;
  readonly #buffer: GPUBuffer;
  #pipeline: GPURenderPipeline | undefined;
  /** The last two, since history alternates. */
  readonly #groups: { textures: GPUTexture[]; group: GPUBindGroup }[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.#buffer = device.createBuffer({ label, size: this.inputs.byteLength, usage });
  }

  /** Compiles it in the background. If that fails, `draw` meets the same fault. */
  async compile(): Promise<void> {
    if (this.#pipeline) return;
    const compiled = await this.#device.createRenderPipelineAsync(this.#describe()).catch(() => undefined);
    this.#pipeline ??= compiled;
  }

  /** `textures` are in the order of the shader's bindings. */
  draw(textures: GPUTexture[], targets: GPUTexture[]): void {
    const device = this.#device;
    const pipeline = (this.#pipeline ??= device.createRenderPipeline(this.#describe()));
    device.queue.writeBuffer(this.#buffer, 0, this.inputs);
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginRenderPass({
      colorAttachments: targets.map((target) => ({ view: viewOf(target), loadOp: 'clear', storeOp: 'store' })),
    });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, this.#groupFor(textures, pipeline));
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
  }

  dispose(): void {
    this.#buffer.destroy();
  }

  #groupFor(textures: GPUTexture[], pipeline: GPURenderPipeline): GPUBindGroup {
    const known = this.#groups.find((cached) => sameItems(cached.textures, textures));
    if (known) return known.group;
    const bilinear = this.#device.createSampler({ minFilter: 'linear', magFilter: 'linear' });
    const resources = [{ buffer: this.#buffer }, bilinear, ...textures.map((texture) => viewOf(texture))];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = this.#device.createBindGroup({ label, layout: pipeline.getBindGroupLayout(0), entries });
    this.#groups.unshift({ textures, group });
    this.#groups.splice(2);
    return group;
  }

  #describe(): GPURenderPipelineDescriptor {
    const module = this.#device.createShaderModule({ label, code: code.join('\n') + ENTRY_POINTS });
    const target = { format: 'rgba16float' } as const;
    return { label, layout: 'auto', vertex: { module }, fragment: { module, targets: [target, target] } };
  }
}
