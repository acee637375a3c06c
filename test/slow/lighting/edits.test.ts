// An edit reaches the rays in the frame that draws it, costs what it changes, and cannot spoil the rest of the scene.
import * as THREE from 'three/webgpu';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { setMaterialSettings, setObjectSettings } from '../../../src/index.js';
import { engines } from '../../../src/three/bridge.js';
import { brightness, colorSeen, expectNear, meanColor } from '../../support/measures.js';
import { box, cameraAt, floor, glowing, matte, panel, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectHalfShaded, fromAbove, halfRoofed, roof, sunlit } from '../../support/sunlit.js';
import { expectAgreement, untilBuilt } from '../../support/traced-views.js';

const { light, start, renderer } = await openStudio(16);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const cube = new THREE.BoxGeometry();
/** It has more triangles than are ever built without a worker. */
const ball = () => new THREE.SphereGeometry(0.4, 32, 16);
/** Meshes along x, two units apart, each with a material of its own. */
const row = (count, make = () => new THREE.MeshStandardMaterial()) =>
  Array.from({ length: count }, (_, i) => placed(new THREE.Mesh(cube, make()), [2 * i, 0, 0]));
const rowCamera = () => cameraAt([0, 0, 3], [0, 0, 0], 30);

/** What a ray down onto each x finds. */
const lookDown = ({ gi }, ...xs) =>
  gi.castRays(xs.map((x) => ({ origin: { x, y: 5, z: 0 }, direction: { x: 0, y: -1, z: 0 } })));
const areHit = async (shot, ...xs) => (await lookDown(shot, ...xs)).map(({ hit }) => hit !== null);

describe('in the frame that draws it', () => {
  test('any edit to any of 2,000 meshes and materials', async () => {
    const meshes = row(2000);
    const shot = await light(sceneOf(...meshes), rowCamera(), FEW_PROBES);
    await shot.frames(2);
    const edits = [
      (mesh) => (mesh.material.visible = false),
      (mesh) => (mesh.material.depthTest = false),
      (mesh) => Object.assign(mesh.material, { opacity: 0, alphaTest: 0.5 }),
      (mesh) => (mesh.material.userData.rtgi = { traced: { opacity: 0 } }),
      (mesh) => (mesh.material = meshes[400].material),
      (mesh) => (mesh.visible = false),
      (mesh) => mesh.layers.set(2),
      (mesh) => (mesh.position.z = 3),
      (mesh) => (mesh.userData.rtgi = { trace: 'never' }),
      (mesh) => mesh.removeFromParent(),
    ];
    const edited = edits.map((edit, i) => {
      const mesh = meshes[400 + 150 * i];
      edit(mesh);
      return mesh.position.x;
    });
    await shot.frames(1);
    const passed = (await lookDown(shot, ...edited, 802, 3998)).map(({ transmittance }) => transmittance.r);
    expect(passed).toEqual([...edits.map(() => 1), 0, 0]);
  });

  test('the moves of more meshes than one batch holds, though some then leave or move on', async () => {
    const meshes = row(70);
    const shot = await light(sceneOf(...meshes), rowCamera(), FEW_PROBES);
    for (const mesh of meshes) mesh.position.z = 0.1;
    await shot.frames(2);
    for (const mesh of meshes) mesh.position.x += 1;
    // Asking makes it read the scene between two frames.
    expect(shot.gi.converged).toBe(false);
    meshes[68].removeFromParent();
    meshes[69].position.x = 140;
    await shot.frames(1);
    const xs = Array.from({ length: 141 }, (_, x) => x);
    expect(await areHit(shot, ...xs)).toEqual(xs.map((x) => (x < 136 ? x % 2 === 1 : x === 140)));
  });

  test('showing thousands of meshes and instances that have never been visible', async () => {
    const instances = new THREE.InstancedMesh(ball(), matte(), 3000);
    for (let i = 0; i < instances.count; i++)
      instances.setMatrixAt(i, new THREE.Matrix4().makeTranslation(2 * i + 11, 0, 0));
    const group = new THREE.Group().add(instances, ...row(1500, () => instances.material));
    group.visible = false;
    const shot = await light(sceneOf(group, box([1, 1, 1], [0, 0, -3])), rowCamera(), FEW_PROBES);
    const xs = Array.from({ length: 150 }, (_, i) => [20 * i, 40 * i + 11]).flat();
    for (const visible of [false, true, false, true]) {
      group.visible = visible;
      await shot.frames(1);
      expect(await areHit(shot, ...xs)).toEqual(xs.map(() => visible));
    }
  });

  test('a mesh that shared a BLAS with its siblings, moved or given another parent', async () => {
    const parts = [0, 1, 2, 3].map((x) => new THREE.Mesh(ball().translate(x, 0, 0), matte()));
    const scene = sceneOf(new THREE.Group().add(...parts));
    const shot = await light(scene, rowCamera(), FEW_PROBES);
    parts[0].position.x = 10;
    scene.add(new THREE.Group().translateX(20).add(parts[1]));
    await shot.frames(1);
    expect(await areHit(shot, 0, 1, 2, 3, 10, 21)).toEqual([false, false, true, true, true, true]);
  });

  test('the picture shows an edit to any of the materials and geometries that share a shader', async () => {
    const meshes = [-1, 0, 1].map((x) => box([1, 1, 0.1], [x, 0, 0], matte(0, { emissive: 0xffffff })));
    const camera = cameraAt([0, 0, 4], [0, 0, 0], 45);
    const shot = await light(sceneOf(...meshes), camera, FEW_PROBES);
    for (const mesh of meshes) {
      const isGlowing = async () => colorSeen(await shot.frames(1), camera, mesh.position.toArray(), 0)[0] > 0.5;
      await shot.frames(3);
      mesh.material.emissiveIntensity = 0;
      expect(await isGlowing()).toBe(false);
      mesh.material.emissiveIntensity = 1;
      await shot.frames(3);
      expect(await isGlowing()).toBe(true);
      mesh.frustumCulled = false;
      mesh.geometry.translate(0, 9, 0);
      expect(await isGlowing()).toBe(false);
    }
  });

  test('the list of materials of a mesh, edited in place', async () => {
    const mesh = box([1, 1, 1], [0, 0, 0], Array.from({ length: 6 }, matte));
    const shot = await light(sceneOf(mesh), rowCamera(), FEW_PROBES);
    mesh.material[2] = matte();
    await shot.frames(1);
    expect((await lookDown(shot, 0))[0].hit.material).toBe(mesh.material[2]);
  });

  test('one light among many, which is moved, dimmed and hidden', async () => {
    const lights = Array.from({ length: 12 }, (_, i) =>
      placed(new THREE.PointLight(0xffffff, 1, 3), [10 * i + 10, 1, 0]),
    );
    const shot = await light(sceneOf(floor(), ...lights), cameraAt([0, 0.5, 0.001], [0, 0, 0], 2), {
      ...FEW_PROBES,
      reference: true,
    });
    // Under one candela at one metre, with three's window for a range of 3.
    const lit = (0.5 / Math.PI) * (1 - 3 ** -4) ** 2;
    for (const [edit, expected] of [
      [() => {}, 0],
      [() => (lights[5].position.x = 0), lit],
      [() => (lights[5].intensity = 0.5), lit / 2],
      [() => (lights[9].position.x = 0), 1.5 * lit],
      [() => (lights[5].visible = false), lit],
    ]) {
      edit();
      await shot.frames(1);
      // The path tracer picks one light for each sample, and starts anew only in the frame of an edit.
      expect(Math.abs(brightness(await shot.frames(3)) - expected)).toBeLessThan(0.05 * lit);
    }
  });

  test('textures that are disposed and replaced among 300, none of which is then submitted', async () => {
    const meshes = row(300, () => matte(1, { map: textureOf(4, 4, () => [1, 0, 0]) }));
    const shot = await light(sceneOf(...meshes), cameraAt([300, 0, 2], [300, 0, 0], 20), FEW_PROBES);
    await shot.frames(1);
    for (const [i, mesh] of meshes.entries()) {
      mesh.material.map.dispose();
      if (i % 3 === 1) mesh.visible = false;
      else if (i % 3 === 2) mesh.removeFromParent();
      else mesh.material.map = textureOf(32, 32, () => [0, 1, 0]);
    }
    expect(meanColor(await shot.view('traced-albedo')).map(Math.round)).toEqual([0, 1, 0]);
  });
});

test('an edit to one geometry among 600 is found within three frames, and later ones at once', async () => {
  const meshes = Array.from({ length: 600 }, (_, i) => box([0.1, 0.1, 0.1], [i, 50, 0]));
  const shot = await light(sceneOf(...meshes), cameraAt([0, 0, 1]), FEW_PROBES);
  const engine = engines.get(shot.gi);
  const added = vi.spyOn(engine, 'addGeometry');
  await shot.frames(2);
  for (const frames of [3, 1]) {
    added.mockClear();
    meshes[7].geometry.translate(0, 1, 0);
    await shot.frames(frames);
    expect(added).toHaveBeenCalledOnce();
    await engine.scheduler.settle();
  }
});

test('rays that are cast while the lighting is off meet the scene as it is', async () => {
  const mesh = new THREE.Mesh(ball(), matte());
  const scene = sceneOf(mesh);
  const shot = await light(scene, rowCamera(), FEW_PROBES);
  await shot.frames(1);
  shot.gi.enabled = false;
  mesh.position.x = 2;
  scene.add(placed(new THREE.Mesh(ball(), matte()), [4, 0, 0]));
  expect(await areHit(shot, 0, 2, 4)).toEqual([false, true, true]);
  shot.gi.enabled = true;
  mesh.position.x = 0;
  await expectAgreement(shot);
});

describe('an edit costs what it changes', () => {
  /** The bytes that a frame uploads to the buffers and textures with these labels, while `animate` edits the scene. */
  async function uploadedBytes(scene, labels, animate) {
    const shot = await light(scene, rowCamera(), FEW_PROBES);
    const { queue } = renderer.backend.device;
    const spies = [vi.spyOn(queue, 'writeBuffer'), vi.spyOn(queue, 'writeTexture')];
    for (let frame = 1; frame <= 3; frame++) {
      for (const spy of spies) spy.mockClear();
      animate(frame / 10);
      await shot.frames(1);
    }
    const writes = [
      ...spies[0].mock.calls.map(([{ label }, , data, , size]) => [label, size ?? data.byteLength]),
      ...spies[1].mock.calls.map(([{ texture }, data]) => [texture.label, data.byteLength]),
    ];
    for (const spy of spies) spy.mockRestore();
    return writes.reduce((sum, [label, bytes]) => sum + (labels.test(label) ? bytes : 0), 0);
  }

  const sign = (side) => placed(new THREE.Mesh(new THREE.SphereGeometry(1, side, side), glowing(1)), [0, 5, 0]);
  const emitterEdit = (edit) => (count) => {
    const bulb = box([1, 1, 1], [0, 0, 0], glowing(1));
    return [sceneOf(bulb, sign(count)), /^(emitters|materials)$/, (t) => edit(bulb, t)];
  };

  test.each([
    [
      'a colour among many materials',
      (count) => {
        const meshes = row(count);
        return [sceneOf(...meshes), /^materials$/, (t) => (meshes[0].material.color.r = t)];
      },
    ],
    ['an emitter that moves beside many', emitterEdit((bulb, t) => bulb.rotateY(t).translateX(t))],
    ['an emitter that swells', emitterEdit((bulb, t) => bulb.scale.setScalar(1 + t))],
    ['an emitter that flickers', emitterEdit((bulb, t) => (bulb.material.emissiveIntensity = 1 + t))],
    [
      'a light that moves among many',
      (count) => {
        const lights = Array.from({ length: count }, (_, i) => placed(new THREE.PointLight(0xffffff, 1, 1), [i, 9, 0]));
        return [sceneOf(...lights), /^light(s| boxes)$/, (t) => (lights[3].position.z = t)];
      },
    ],
  ])('%s', async (_, make) => {
    const few = await uploadedBytes(...make(12));
    expect(few).toBeGreaterThan(0);
    expect(await uploadedBytes(...make(60))).toBe(few);
  });

  test('emitters that have been edited give the light that a fresh start gives them', async () => {
    const lamps = [-0.6, 0.6].map((x) => panel([0.1, 0.1], [x, 1, 0], [x, 0, 0], glowing(100)));
    const shot = await light(sceneOf(floor(), ...lamps), cameraAt([0, 0.5, 0.001], [0, 0, 0], 2), FEW_PROBES);
    /** A small panel that faces down lights the origin as a point does. */
    const lightOf = ({ position, scale, material }) =>
      (0.5 / Math.PI) *
      100 *
      material.emissiveIntensity *
      0.01 *
      scale.x *
      scale.y *
      (position.y / position.lengthSq()) ** 2;
    for (const [name, edit] of Object.entries({
      moved: () => (lamps[0].position.x = -0.2),
      'a little larger': () => lamps[0].scale.setScalar(1.3),
      'a little dimmer': () => (lamps[1].material.emissiveIntensity = 0.5),
      'far brighter': () => (lamps[1].material.emissiveIntensity = 20),
      'shrunk to nothing': () => lamps[1].scale.setScalar(0),
      'grown again': () => lamps[1].scale.setScalar(0.5),
    })) {
      edit();
      expectNear(brightness(await shot.reference(8)), lightOf(lamps[0]) + lightOf(lamps[1]), 0.04, name);
    }
  });

  test('loading visits a mesh as often among many materials as among few', async () => {
    // With the clock stopped, no work is cut short by its budget and left for a further visit.
    const clock = vi.spyOn(performance, 'now').mockReturnValue(0);
    onTestFinished(() => clock.mockRestore());
    async function visitsPerMesh(count, materialCount = count) {
      const meshes = row(count);
      for (const [i, mesh] of meshes.entries()) mesh.material = meshes[i % materialCount].material;
      const spy = vi.spyOn(meshes[0], 'updateMatrixWorld');
      await light(sceneOf(...meshes), cameraAt([count, 0, 2 * count], [count, 0, 0]), FEW_PROBES);
      return spy.mock.calls.length;
    }
    // A load's first task takes 32 objects, and each further one twice as many.
    expect(await visitsPerMesh(30)).toBe(await visitsPerMesh(2));
    expect(await visitsPerMesh(80)).toBe(await visitsPerMesh(80, 2));
  });
});

describe('a wrong setting', () => {
  function errorsOf({ gi }) {
    const errors = [];
    gi.addEventListener('error', ({ kind, error }) => errors.push([kind, error.message]));
    return errors;
  }

  test.each([
    [{ trace: true }, 'userData.rtgi of "roof": trace must be one of auto, always, never, not true'],
    [
      { castShadow: false },
      'userData.rtgi of "roof" has the unknown setting "castShadow": did you mean "castShadows"?',
    ],
    [{ colour: 1 }, 'userData.rtgi of "roof" has the unknown setting "colour"'],
    [{ radius: -1 }, 'userData.rtgi of "roof": radius must be a number from 0 up, not -1'],
    ['never', 'userData.rtgi of "roof" must be an object'],
  ])('%o is reported once and ignored, and the scene is lit', async (rtgi, message) => {
    const scene = halfRoofed();
    Object.assign(scene.children.at(-1), { name: 'roof', userData: { rtgi } });
    const shot = start(scene, fromAbove(), FEW_PROBES);
    const errors = errorsOf(shot);
    await shot.gi.ready;
    expectHalfShaded(await shot.frames(2));
    expect(errors).toEqual([['setting', message]]);
  });

  test('that comes later leaves the right settings beside it, and is only a warning with no listener', async () => {
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    const cover = roof();
    const shot = await light(sunlit(cover), fromAbove(), FEW_PROBES);
    cover.material.userData.rtgi = { traced: { colour: [1, 0, 0] } };
    expect(brightness(await shot.frames(1))).toBeLessThan(0.01);
    cover.userData.rtgi = { trace: 'sometimes', castShadows: false };
    expectNear(brightness(await shot.frames(1)), 0.5, 0.01);
    expect(warn.mock.calls.flat()).toEqual([
      expect.stringContaining('"traced.colour": did you mean "traced.color"?'),
      expect.stringContaining('trace must be one of'),
    ]);
  });

  test('an object that throws when it is read is reported, and the rest is lit', async () => {
    const scene = halfRoofed();
    const shot = await light(scene, fromAbove(), FEW_PROBES);
    const errors = errorsOf(shot);
    const broken = Object.assign(box([1, 1, 1], [9, 0, 0]), { name: 'broken', visible: false, geometry: null });
    scene.add(broken);
    expectHalfShaded(await shot.frames(2));
    expect(errors).toEqual([['limit', expect.stringMatching(/^"broken" is not traced as drawn: TypeError/)]]);
    Object.assign(broken, { visible: true, geometry: cube });
    await untilBuilt(shot);
    await shot.frames(1);
    expect(await areHit(shot, 9)).toEqual([true]);
  });

  test('the typed setters add to what is there, and throw without changing it', () => {
    const mesh = roof();
    setObjectSettings(mesh, { castShadows: false, static: true });
    setObjectSettings(mesh, { static: undefined, simplify: 0.1 });
    expect(() => setObjectSettings(mesh, { tolerance: 1, castShadow: true })).toThrow('did you mean "castShadows"?');
    expect(mesh.userData.rtgi).toEqual({ castShadows: false, simplify: 0.1 });
    setMaterialSettings(mesh.material, { translucency: 0.5 });
    expect(() => setMaterialSettings(mesh.material, { translucency: 2 })).toThrow('must be a number from 0 to 1');
    expect(mesh.material.userData.rtgi).toEqual({ translucency: 0.5 });
  });
});
