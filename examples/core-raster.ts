// A tiny engine on plain WebGPU, for core.ts: it draws cubes into a G-buffer.
import type { Camera, Instance, Surfaces } from 'three-rtgi/core';

/** From -0.5 to 0.5, as six faces of two triangles. */
export const CUBE = Float32Array.from({ length: 108 }, (_, i) => {
  const [face, corner, axis] = [Math.floor(i / 18), [0, 1, 3, 0, 3, 2][Math.floor(i / 3) % 6], i % 3];
  const side = face < 3 ? 1 : -1;
  return 0.5 * [side, corner & 1 ? side : -side, corner & 2 ? 1 : -1][(axis - (face % 3) + 3) % 3];
});

const SHADER = /* wgsl */ `
struct Cube { world_from_object: mat4x4f, color: vec4f, emission: vec3f, roughness: f32 }
struct Frame { world_from_view: mat4x4f, clip_from_view: mat4x4f, cubes: array<Cube> }
@group(0) @binding(0) var<storage> frame: Frame;
@group(0) @binding(1) var<storage> corners: array<f32>;

struct Point { @builtin(position) clip: vec4f, @location(0) world: vec4f, @location(1) @interpolate(flat) cube: u32 }
struct Targets { @location(0) depth: f32, @location(1) normal: vec4f, @location(2) color: vec4f, @location(3) emission: vec4f }

@vertex fn vertex(@builtin(vertex_index) i: u32, @builtin(instance_index) cube: u32) -> Point {
  let world = frame.cubes[cube].world_from_object * vec4f(corners[3 * i], corners[3 * i + 1], corners[3 * i + 2], 1);
  let view = (vec4f(world.xyz - frame.world_from_view[3].xyz, 0) * frame.world_from_view).xyz;
  return Point(frame.clip_from_view * vec4f(view, 1), vec4f(world.xyz, -view.z), cube);
}

@fragment fn fragment(point: Point) -> Targets {
  let cube = frame.cubes[point.cube];
  let normal = normalize(cross(dpdy(point.world.xyz), dpdx(point.world.xyz)));
  return Targets(point.world.w, vec4f(normal, cube.roughness), cube.color, vec4f(cube.emission, 0));
}`;

const FORMATS: GPUTextureFormat[] = ['r32float', 'rgba16float', 'rgba16float', 'rgba16float'];

/** Returns what draws `cubes`, as they then are. */
export function makeRaster(device: GPUDevice, size: [number, number], cubes: Instance[]): (camera: Camera) => Surfaces {
  const module = device.createShaderModule({ code: SHADER });
  const pipeline = device.createRenderPipeline({
    layout: 'auto',
    vertex: { module },
    fragment: { module, targets: FORMATS.map((format) => ({ format })) },
    primitive: { cullMode: 'back' },
    depthStencil: { format: 'depth32float', depthWriteEnabled: true, depthCompare: 'less' },
  });
  const usage = GPUTextureUsage.RENDER_ATTACHMENT | GPUTextureUsage.TEXTURE_BINDING;
  const targets = FORMATS.map((format) => device.createTexture({ size, format, usage }));
  const zBuffer = device.createTexture({ size, format: 'depth32float', usage }).createView();
  const buffers = [128 + 96 * cubes.length, CUBE.byteLength].map((bytes) =>
    device.createBuffer({ size: bytes, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST }),
  );
  device.queue.writeBuffer(buffers[1], 0, CUBE);
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });

  return (camera) => {
    const frame = [...Array.from(camera.world_from_view), ...Array.from(camera.clip_from_view)];
    for (const { world_from_object, material } of cubes) {
      const { color = [1, 1, 1], metalness = 0, emission = [0, 0, 0], roughness = 1 } = material;
      frame.push(...Array.from(world_from_object), ...color, metalness, ...emission, roughness);
    }
    device.queue.writeBuffer(buffers[0], 0, new Float32Array(frame));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginRenderPass({
      colorAttachments: targets.map((target) => ({ view: target.createView(), loadOp: 'clear', storeOp: 'store' })),
      depthStencilAttachment: { view: zBuffer, depthClearValue: 1, depthLoadOp: 'clear', depthStoreOp: 'discard' },
    });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.draw(36, cubes.length);
    pass.end();
    device.queue.submit([encoder.finish()]);
    const [depth, normal, color, emission] = targets;
    return { depth, normal, color, emission };
  };
}
