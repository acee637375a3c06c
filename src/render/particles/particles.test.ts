import { Vector3 } from 'three/webgpu';
import { expect, test } from 'vitest';
import { testDevice } from '../../../test/support/device.js';
import { linkKernels } from '../../../test/support/kernels.js';
import { Graph } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import { resolveSettings } from '../../engine/settings.js';
import { INVISIBLE } from '../../materials/description.js';
import { Scheduler } from '../../util/scheduler.js';
import { Warnings } from '../../util/warnings.js';
import { uniformSky } from '../../world/description.js';
import { Material } from '../../world/materials/material-table.js';
import { World } from '../../world/world.js';
import { campfire, puffAlpha, relativeError, sortedBlend, type Puff } from '../../../test/support/campfire.js';
import { MAX_PARTICLES, PARTICLE_VALUES, type ParticleSet } from './description.js';
import { isTurned } from './layout.js';
import { Particles } from './particles.js';

const device = await testDevice();
const { trace } = await linkKernels(`
  import package::render::particles::gather::{ParticleRay, gatherParticles};
  var<storage, read> rays: array<vec4f>;
  var<storage, read_write> found: array<vec4f>;
  @compute @workgroup_size(64)
  fn trace(@builtin(global_invocation_id) id: vec3u) {
    if (id.x < arrayLength(&found)) {
      let blended = gatherParticles(ParticleRay(rays[2u * id.x].xyz, rays[2u * id.x + 1u].xyz, rays[2u * id.x].w, 0.0, vec2f(0.0)));
      found[id.x] = vec4f(blended.light, blended.transmittance);
    }
  }`);

const BEHIND = [0.1, 0.15, 0.25];
const NONE = [0, 0, 0] as const;
const SIDE = 64;
const texture = device.createTexture({
  format: 'rgba8unorm',
  size: [SIDE, SIDE],
  usage: GPUTextureUsage.TEXTURE_BINDING | GPUTextureUsage.COPY_DST,
});
const texels = Uint8Array.from({ length: 4 * SIDE * SIDE }, (_, i) =>
  i % 4 < 3
    ? 255
    : Math.round(255 * puffAlpha((((i >> 2) % SIDE) + 0.5) / SIDE, (Math.floor(i / 4 / SIDE) + 0.5) / SIDE)),
);
device.queue.writeTexture({ texture }, texels, { bytesPerRow: 4 * SIDE }, [SIDE, SIDE]);
const material = {
  ...INVISIBLE,
  baseColor: [1, 1, 1],
  opacity: 1,
  alphaCutoff: 0,
  blended: true,
  colorMap: { texture, version: 1 },
  colorPlacement: { map_from_uv: [1, 0, 0, 1, 0, 0], wrap: ['clamp', 'clamp'] },
} as const;

function setsOf(puffs: Puff[], facesViewer = true): ParticleSet[] {
  return [false, true].map((additive) => {
    const values = puffs
      .filter((puff) => puff.additive === additive)
      .flatMap(({ position, size, rotation, color, opacity }, serial) => {
        const [cos, sin] = [size * Math.cos(rotation), size * Math.sin(rotation)];
        const edges = [new Vector3(cos, sin, 0), new Vector3(-sin, cos, 0)];
        // Tilted back and to one side, as a quad that looks at a camera is.
        if (!facesViewer)
          for (const edge of edges)
            edge.applyAxisAngle(new Vector3(1, 0, 0), -0.8).applyAxisAngle(new Vector3(0, 1, 0), 2);
        return [...position, ...edges[0], ...edges[1], 0, 0, 0.5, 0.5, ...color, opacity, serial];
      });
    const look = { material: new Material(material), additive, fogged: true, uv_from_quad: [1, 0, 0, 1] };
    return { values: Float64Array.from(values), facesViewer, ...look };
  });
}

function crossed(puffs: Puff[]) {
  return [false, true].flatMap((additive) =>
    puffs
      .filter((puff) => puff.additive === additive)
      .map((puff, serial) => ({ ...puff, level: isTurned(serial) ? new Vector3(0, 0, 1) : new Vector3(1, 0, 0) })),
  );
}

function load(sets: ParticleSet[], { eye = NONE, fog, sky = NONE }: any = {}) {
  const world = new World(device, new Scheduler(), new Warnings());
  const particles = new Particles(device);
  world.surroundings.setFog(fog);
  world.surroundings.setSky({ ...uniformSky(), above: sky }, false);
  function update(shown?: ParticleSet[]) {
    if (shown) particles.set({ sets: shown, verticalAxis: 1 }, world);
    world.update({ position: eye, near: 0.1 }, resolveSettings({}));
    particles.update(world);
  }
  async function see(rays: Vector3[][], reach = 1e30) {
    const graph = new Graph(device);
    const data = rays.flatMap(([from, direction]) => [
      ...from.clone().sub(new Vector3(...world.origin)),
      reach,
      ...direction,
      0,
    ]);
    const found = graph.buffer('found', 16 * rays.length);
    const bindings = {
      ...world.bindings,
      ...particles.bindings,
      found,
      rays: graph.upload('rays', Float32Array.from(data)),
    };
    graph.pass('trace', trace, rays.length, bindings);
    graph.submit();
    const out = new Float32Array(await readBuffer(device, found));
    return rays.map((_, i) => BEHIND.map((value, c) => out[4 * i + c] / world.preExposure + value * out[4 * i + 3]));
  }
  update(sets);
  return { world, particles, update, see };
}

/** From an eye that a puddle mirrors, through a grid across the cloud. */
function fan(aroundDegrees: number, upDegrees: number, side = 20) {
  const middle = new Vector3(0, 1.1, 0);
  const back = new Vector3().setFromSphericalCoords(
    1,
    ((90 + upDegrees) * Math.PI) / 180,
    (aroundDegrees * Math.PI) / 180,
  );
  const eye = middle.clone().addScaledVector(back, 5);
  const right = new Vector3(0, 1, 0).cross(back).normalize();
  const up = back.clone().cross(right);
  return Array.from({ length: side * side }, (_, i) => {
    const [x, y] = [((i % side) + 0.5) / side - 0.5, (Math.floor(i / side) + 0.5) / side - 0.5];
    return [
      eye,
      middle
        .clone()
        .addScaledVector(right, 1.2 * x)
        .addScaledVector(up, 1.9 * y)
        .sub(eye)
        .normalize(),
    ];
  });
}

const errorOf = (found: number[][], puffs: Puff[], rays: Vector3[][], reach?: number) =>
  relativeError(
    found,
    rays.map(([origin, direction]) => sortedBlend(puffs, origin, direction, BEHIND, reach)),
    BEHIND,
  );

const cloud = campfire();
/** Deep enough to be crossed. */
const deep = campfire(7200).map((one) => ({ ...one, opacity: one.opacity / 3.6 }));
const AHEAD = [[new Vector3(0, 0, 4), new Vector3(0, 0, -1)]];
const puff = (more: Partial<Puff> = {}): Puff => ({
  position: new Vector3(),
  size: 1,
  rotation: 0,
  color: [1, 0.5, 0],
  opacity: 0.8,
  additive: false,
  ...more,
});

test.for([
  [0, 20],
  [45, 20],
  [90, 20],
  [200, 45],
])(
  '2,000 particles match sorted blending from %i degrees around and %i below',
  async ([around, below], { annotate }) => {
    const rays = fan(around, below, 16);
    const ofCloud = errorOf(await load(setsOf(cloud)).see(rays), cloud, rays);
    const found = await load(setsOf(deep)).see(rays);
    const [ofBlending, ofCrossing] = [errorOf(found, crossed(deep), rays), errorOf(found, deep, rays)];
    await annotate(`error ${[ofCloud, ofBlending, ofCrossing].map((error) => error.toFixed(3)).join(', ')}`);
    expect(ofCloud).toBeLessThan(0.03);
    expect(ofBlending).toBeLessThan(0.03);
    expect(ofCrossing).toBeLessThan(0.1);
  },
);

test('a deep cloud of quads that are given in the world stands as one of sprites does', async () => {
  const rays = fan(70, 30, 12);
  expect(errorOf(await load(setsOf(deep, false)).see(rays), crossed(deep), rays)).toBeLessThan(0.04);
});

test('a thin cloud faces the ray, and ends at the opaque hit', async () => {
  const thin = campfire(200).map((one) => ({ ...one, opacity: 8 * one.opacity }));
  const rays = fan(90, 60, 12);
  const { see } = load(setsOf(thin));
  expect(errorOf(await see(rays), thin, rays)).toBeLessThan(0.06);
  expect(errorOf(await see(rays, 5), thin, rays, 5)).toBeLessThan(0.06);
});

test('a particle counts once, even where the triangles of its quad would meet', async () => {
  const [[red]] = await load(setsOf([puff({ additive: true })])).see(AHEAD);
  expect(red - BEHIND[0]).toBeCloseTo(0.8 * puffAlpha(0.5, 0.5), 2);
});

test('smoke dims the fire behind it and not the fire before it', async () => {
  const smoke = puff({ color: [0, 0, 0], opacity: 1 });
  for (const z of [-500, -0.1, 0.1, 3.9]) {
    const puffs = [smoke, puff({ additive: true, position: new Vector3(0, 0, z) })];
    expect(errorOf(await load(setsOf(puffs)).see(AHEAD), puffs, AHEAD)).toBeLessThan(0.01);
  }
});

test.for([
  [0.001, 0],
  [1000, 0],
  [1, 5e6],
])('a cloud looks the same scaled by %f and moved by %f, under a bright sky', async ([scale, shift]) => {
  const move = (point: Vector3) => point.clone().multiplyScalar(scale).addScalar(shift);
  const rays = fan(30, 20, 10);
  const moved = deep.map((one) => ({ ...one, position: move(one.position), size: scale * one.size }));
  const { see } = load(setsOf(moved), { eye: [shift, shift, shift], sky: [1e5, 1e5, 1e5] });
  const found = await see(rays.map(([origin, direction]) => [move(origin), direction]));
  expect(errorOf(found, crossed(deep), rays)).toBeLessThan(0.04);
});

test('fog takes the colour of a particle', async () => {
  const { see } = load(setsOf([puff()]), { fog: { color: [0, 0, 1], near: 0, far: 8, density: 0 } });
  expect(errorOf(await see(AHEAD), [puff({ color: [0.5, 0.25, 0.5] })], AHEAD)).toBeLessThan(0.01);
});

test('particles that are not finite or have no size leave the others as they are', async () => {
  const bad = [
    puff({ size: 0 }),
    puff({ size: Infinity }),
    puff({ position: new Vector3(NaN, 0, 0) }),
    puff({ opacity: NaN }),
  ];
  expect(load(setsOf(bad)).particles.bindings).toBeUndefined();
  expect(errorOf(await load(setsOf([...bad, puff()])).see(AHEAD), [puff()], AHEAD)).toBeLessThan(0.01);
});

test('a set over the limit is left out', () => {
  const [set] = setsOf([puff()]);
  const values = Float64Array.from(
    { length: (MAX_PARTICLES + 1) * PARTICLE_VALUES },
    (_, i) => set.values[i % PARTICLE_VALUES],
  );
  expect(load([{ ...set, values }]).particles.bytes).toBe(0);
});

test('coming, moving and going are changes for the particles and not for the world', () => {
  const sets = setsOf([puff()]);
  const { world, particles, update } = load([]);
  const after = (shown?: ParticleSet[]) => {
    update(shown);
    expect(world.changes.anything).toBe(false);
    return particles.stillFrames;
  };
  expect([after(), after(sets), after()]).toEqual([Infinity, 0, 1]);
  expect([after(sets), after(), after([]), after()]).toEqual([0, 1, 0, 1]);
  expect(particles.bytes).toBe(0);
});
