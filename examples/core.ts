// The lighting with no three.js: an engine of your own draws a G-buffer, and gets light back.
import { RTGICore, type Camera, type Instance, type Material, type Scene, type Triple } from 'three-rtgi/core';
import { CUBE, makeRaster } from './core-raster.js';

const adapter = await navigator.gpu.requestAdapter();
if (!adapter) throw new Error('This example needs WebGPU');
const device = await adapter.requestDevice();
const canvas = Object.assign(document.createElement('canvas'), { width: innerWidth, height: innerHeight });
const context = document.body.appendChild(canvas).getContext('webgpu')!;
const format = navigator.gpu.getPreferredCanvasFormat();
context.configure({ device, format });

const core = new RTGICore(device);
const mesh = await core.addMesh({ positions: CUBE });
const cube = ([width, height, depth]: Triple, position: Triple, material: Material): Instance => ({
  mesh,
  material,
  world_from_object: [width, 0, 0, 0, 0, height, 0, 0, 0, 0, depth, 0, ...position, 1],
});
const instances = [
  cube([12, 0.1, 12], [0, -0.05, 0], { color: [0.7, 0.7, 0.7], roughness: 0.3 }),
  cube([0.1, 3, 4], [-1.6, 1.5, 0], { color: [0.8, 0.05, 0.05] }),
  cube([1, 1, 1], [0, 0.5, 0], { color: [0.8, 0.8, 0.8] }),
];
const scene: Scene = {
  instances,
  lights: [{ kind: 'directional', color: [3, 3, 3], direction: [-1, -1, -0.3], radius: 0.02 }],
  sky: [0.1, 0.15, 0.25],
};
const [near, aspect] = [0.1, canvas.width / canvas.height];
const camera: Camera = {
  world_from_view: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 1.2, 5, 1],
  clip_from_view: [2 / aspect, 0, 0, 0, 0, 2, 0, 0, 0, 0, -1, -1, 0, 0, -near, 0],
  near,
};
const drawSurfaces = makeRaster(device, [canvas.width, canvas.height], instances);

const module = device.createShaderModule({
  code: /* wgsl */ `
    @group(0) @binding(0) var picture: texture_2d<f32>;
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
      return vec4f(4 * vec2f(vec2u(i % 2, i / 2)) - 1, 0, 1);
    }
    @fragment fn fragment(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
      return vec4f(pow(1 - exp(-1.5 * textureLoad(picture, vec2u(pixel.xy), 0).rgb), vec3f(1 / 2.2)), 1);
    }`,
});
const toneMap = device.createRenderPipeline({
  layout: 'auto',
  vertex: { module },
  fragment: { module, targets: [{ format }] },
});

function frame(): void {
  const { picture } = core.render(scene, camera, drawSurfaces(camera));

  const encoder = device.createCommandEncoder();
  const view = context.getCurrentTexture().createView();
  const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
  const entries = [{ binding: 0, resource: picture.createView() }];
  pass.setPipeline(toneMap);
  pass.setBindGroup(0, device.createBindGroup({ layout: toneMap.getBindGroupLayout(0), entries }));
  pass.draw(3);
  pass.end();
  device.queue.submit([encoder.finish()]);
  requestAnimationFrame(frame);
}
frame();
