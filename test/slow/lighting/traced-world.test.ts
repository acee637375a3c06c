// Rays through the camera's own pixels must find what three rasterises.
import * as THREE from 'three/webgpu';
import { describe, expect, test } from 'vitest';
import { randomPoint, randomRotation, seededRandom } from '../../support/bvh/geometry.js';
import { box, cameraAt, glowing, matte, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectAgreement, shareDiffering, untilBuilt } from '../../support/traced-views.js';

const { light } = await openStudio(48);
const show = (scene, camera = cameraAt([0.3, 0.4, 3]), options = {}) =>
  light(scene, camera, { probeDensity: 1, probeBudget: 16, ...options });

const [RED, GREEN, BLUE] = [
  [0.8, 0.1, 0.1],
  [0.1, 0.8, 0.1],
  [0.1, 0.1, 0.8],
];
const ball = (radius = 1) => new THREE.SphereGeometry(radius, 16, 12);
const knot = () => new THREE.TorusKnotGeometry(0.8, 0.3, 48, 8);
const sheet = (material) => new THREE.Mesh(new THREE.PlaneGeometry(2.5, 2.5), material);
/** Smooth, seamless, and the same under no flip or turn. */
const waves = () =>
  textureOf(32, 32, (u, v) => [u, v, u + v].map((t, channel) => 0.5 + 0.4 * Math.sin(2 * Math.PI * t + 0.4 + channel)));
const disc = (texel) => textureOf(32, 32, (u, v) => texel(Number(Math.hypot(u - 0.4, v - 0.6) < 0.3)));

function scatter(mesh, ids) {
  const random = seededRandom(3);
  for (const id of ids) {
    const scale = new THREE.Vector3(0.6 + random(), 0.6 + random(), 1);
    mesh.setMatrixAt(id, new THREE.Matrix4().compose(randomPoint(random, 1), randomRotation(random), scale));
    mesh.setColorAt(id, new THREE.Color(random(), random(), random()));
  }
  return mesh;
}

function batch() {
  const mesh = new THREE.BatchedMesh(12, 2000, 4000, matte(0.9));
  const shapes = [ball(0.35), new THREE.BoxGeometry(0.5, 0.5, 0.5)].map((geometry) => mesh.addGeometry(geometry));
  return scatter(
    mesh,
    Array.from({ length: 10 }, (_, i) => mesh.addInstance(shapes[i % 2])),
  );
}

function skinnedBar() {
  const geometry = new THREE.BoxGeometry(0.8, 2, 0.8, 1, 6, 1);
  const heights = Array.from({ length: geometry.attributes.position.count }, (_, i) =>
    geometry.attributes.position.getY(i),
  );
  const weights = heights.flatMap((y) => [0.5 - y / 2, 0.5 + y / 2, 0, 0]);
  geometry.setAttribute(
    'skinIndex',
    new THREE.Uint16BufferAttribute(
      heights.flatMap(() => [0, 1, 0, 0]),
      4,
    ),
  );
  geometry.setAttribute('skinWeight', new THREE.Float32BufferAttribute(weights, 4));
  const mesh = new THREE.SkinnedMesh(geometry, matte(RED));
  const bones = [new THREE.Bone(), new THREE.Bone()];
  mesh.add(bones[0].add(bones[1])).bind(new THREE.Skeleton(bones));
  return mesh;
}

describe('geometry', () => {
  test('a mesh under turned, stretched and mirrored parents, from both kinds of camera', async () => {
    const mesh = new THREE.Mesh(knot(), glowing([3, 2, 1], RED));
    const parent = new THREE.Group().add(mesh);
    mesh.rotation.set(0.4, 0.5, 0.6);
    parent.scale.set(1.3, 0.7, 1);
    const shot = await show(sceneOf(parent));
    await expectAgreement(shot);
    for (const name of ['albedo', 'normal', 'depth', 'emission', 'roughness']) {
      const raster = await shot.view(name);
      expect(Math.max(...raster.data), name).toBeGreaterThan(0.5);
      expect(shareDiffering(await shot.view(`traced-${name}`), raster), name).toBeLessThan(0.01);
    }
    parent.scale.x = -1.3;
    await expectAgreement(shot, 'mirrored');
    const flat = placed(new THREE.OrthographicCamera(-2, 1.5, 1.5, -2, -1, 10), [1, 1, 0.2], [0, 0, 0]);
    await expectAgreement(await show(sceneOf(parent), flat), 'orthographic');
  });

  test('instances with colours, as they move and their count falls', async () => {
    const mesh = scatter(new THREE.InstancedMesh(ball(0.35), matte(0.9), 8), [0, 1, 2, 3, 4, 5, 6, 7]);
    mesh.rotation.z = 0.5;
    const shot = await show(sceneOf(mesh));
    await expectAgreement(shot);
    scatter(mesh, [7, 2, 0]).count = 6;
    mesh.instanceMatrix.needsUpdate = mesh.instanceColor.needsUpdate = true;
    await expectAgreement(shot, 'edited');
  });

  test('a batch, as instances and geometries are hidden, deleted, replaced and packed', async () => {
    const mesh = batch();
    const shot = await show(sceneOf(mesh));
    await expectAgreement(shot);
    mesh.deleteInstance(1).setVisibleAt(2, false).setGeometryIdAt(3, 0);
    await expectAgreement(shot, 'thinned');
    mesh.setGeometryAt(0, new THREE.ConeGeometry(0.4, 0.9, 8));
    await untilBuilt(shot);
    await expectAgreement(shot, 'replaced');
    mesh.deleteGeometry(0).optimize();
    await untilBuilt(shot);
    await expectAgreement(shot, 'packed');
  });

  test('a batch with no colours', async () => {
    const mesh = new THREE.BatchedMesh(2, 2000, 4000, matte(GREEN));
    mesh.addInstance(mesh.addGeometry(ball()));
    await expectAgreement(await show(sceneOf(mesh)));
  });

  test('groups of materials and a draw range', async () => {
    const materials = [RED, GREEN, BLUE].map((color) => matte(color));
    const mesh = new THREE.Mesh(new THREE.PlaneGeometry(3, 3, 4, 4), materials);
    for (const [i, material] of [2, 0, 7, 1].entries()) mesh.geometry.addGroup(24 * i, i < 3 ? 24 : Infinity, material);
    const shot = await show(sceneOf(mesh));
    await expectAgreement(shot);
    mesh.geometry.setDrawRange(30, 57);
    await untilBuilt(shot);
    await expectAgreement(shot, 'ranged');
    materials[0].visible = false;
    await expectAgreement(shot, 'one hidden');
    mesh.material = materials[2];
    await untilBuilt(shot);
    await expectAgreement(shot, 'one material');
  });

  test('interleaved, quantised and missing attributes', async () => {
    const { attributes, index } = ball(0.7);
    const { position, normal, uv } = attributes;
    const copy = (from, to) => {
      for (let i = 0; i < from.count; i++)
        to[from.itemSize === 2 ? 'setXY' : 'setXYZ'](i, from.getX(i), from.getY(i), from.getZ(i));
      return to;
    };
    const interleaved = (buffer, normalized) =>
      new THREE.BufferGeometry()
        .setIndex(index)
        .setAttribute('position', copy(position, new THREE.InterleavedBufferAttribute(buffer, 3, 0, normalized)))
        .setAttribute('normal', copy(normal, new THREE.InterleavedBufferAttribute(buffer, 3, 4, normalized)))
        .setAttribute('uv', copy(uv, new THREE.InterleavedBufferAttribute(buffer, 2, 8, normalized)));
    const geometries = [
      interleaved(new THREE.InterleavedBuffer(new Float32Array(10 * uv.count), 10), false),
      interleaved(new THREE.InterleavedBuffer(new Int16Array(10 * uv.count), 10), true),
      ball(0.7).setAttribute('uv', copy(uv, new THREE.Uint16BufferAttribute(2 * uv.count, 2, true))),
      ball(0.7).toNonIndexed().deleteAttribute('normal'),
    ];
    const material = matte(1, { map: textureOf(16, 16, (u, v) => [0.3 + 0.4 * u, v, 0.5]) });
    const meshes = geometries.map((geometry, i) =>
      placed(new THREE.Mesh(geometry, material), [(i & 1) * 1.5 - 0.75, (i >> 1) * 1.5 - 0.75, 0]),
    );
    await expectAgreement(await show(sceneOf(...meshes)));
  });

  test('vertex colours, flat shading, and vertices that are rewritten', async () => {
    const geometry = ball(1.2).toNonIndexed();
    const colors = Array.from(
      { length: geometry.attributes.position.count },
      (_, i) => [RED, GREEN, BLUE][Math.floor(i / 3) % 3],
    );
    geometry.setAttribute('color', new THREE.Float32BufferAttribute(colors.flat(), 3));
    const material = matte(0.9, { vertexColors: true });
    const shot = await show(sceneOf(new THREE.Mesh(geometry, material)));
    await expectAgreement(shot);
    Object.assign(material, { vertexColors: false, flatShading: true, needsUpdate: true });
    geometry.scale(1.2, 0.6, 1);
    await untilBuilt(shot);
    await expectAgreement(shot, 'edited');
  });

  test('skinned and morphed meshes follow their poses', async () => {
    const bar = placed(skinnedBar(), [-0.7, 0, 0]);
    const geometry = ball(0.6);
    geometry.morphAttributes.position = [ball(0.6).scale(0.8, 2, 1).attributes.position];
    geometry.morphAttributes.normal = [ball(0.6).scale(0.8, 2, 1).attributes.normal];
    const blob = placed(new THREE.Mesh(geometry, matte(BLUE)), [0.8, 0, 0]);
    const shot = await show(sceneOf(bar, blob));
    for (const amount of [0, 0.9, -0.3]) {
      bar.skeleton.bones[1].rotation.z = blob.morphTargetInfluences[0] = amount;
      await expectAgreement(shot, `at ${amount}`);
    }
  });

  test('only the level of detail that is drawn', async () => {
    const lod = new THREE.LOD()
      .addLevel(new THREE.Mesh(ball(1), matte(RED)), 0)
      .addLevel(box([1.5, 1.5, 1], [0, 0, 0]), 3.5);
    const shot = await show(sceneOf(lod));
    await expectAgreement(shot);
    lod.position.z = -1;
    await expectAgreement(shot, 'far');
  });

  test('the many meshes under a static object are read again when it moves, and not before', async () => {
    const [tile, material] = [new THREE.PlaneGeometry(0.12, 0.12), matte(RED)];
    const tiles = Array.from({ length: 400 }, (_, i) =>
      placed(new THREE.Mesh(tile, material), [0.12 * (i % 20) - 1.2, 0.12 * Math.floor(i / 20) - 1.2, 0]),
    );
    const town = Object.assign(new THREE.Group().add(...tiles), { userData: { rtgi: { static: true } } });
    const shot = await show(sceneOf(town));
    const mismatchAfterAFrame = async () => shareDiffering(await shot.view('material-mismatch'));
    await expectAgreement(shot);
    for (const mesh of tiles) mesh.position.z = 0.5;
    expect(await mismatchAfterAFrame()).toBeGreaterThan(0.1);
    town.position.x = 0.2;
    expect(await mismatchAfterAFrame()).toBeLessThan(0.01);
  });

  test('siblings in one place, as each moves, hides, changes or leaves', async () => {
    const parts = [RED, GREEN, BLUE, 0.3, 0.6].map(
      (color, i) =>
        new THREE.Mesh(new THREE.BoxGeometry(0.5, 1.5, 0.5, 6, 6, 6).translate(0.6 * i - 1.2, 0, 0), matte(color)),
    );
    const group = new THREE.Group().add(...parts);
    const shot = await show(sceneOf(group));
    const edits = {
      'as loaded': () => {},
      'the parent turns': () => group.rotateZ(0.3),
      'the first moves': () => parts[0].translateY(0.6),
      'one hides': () => (parts[1].visible = false),
      'one leaves': () => parts[2].removeFromParent(),
      'one is repainted': () => (parts[3].material = matte(GREEN)),
      'the hidden one returns, moved': () => (parts[1].translateY(-0.5).visible = true),
      'the one that left returns': () => (group.add(parts[2]), untilBuilt(shot)),
      'one gets new geometry': () => (parts[4].geometry = ball(0.5)),
      'all hide': async () => {
        group.parent.add(box([2, 1, 1], [0, 0, -1]));
        await untilBuilt(shot);
        group.visible = false;
      },
      'all return': () => (group.visible = true),
    };
    for (const [name, edit] of Object.entries(edits)) {
      await edit();
      await expectAgreement(shot, name);
    }
  });
});

describe('materials', () => {
  test.each(['RepeatWrapping', 'ClampToEdgeWrapping', 'MirroredRepeatWrapping'])(
    'a turned and repeated map with %s',
    async (mode) => {
      const map = Object.assign(waves(), { wrapS: THREE[mode], wrapT: THREE.RepeatWrapping, rotation: 0.5 });
      map.repeat.set(2, 1.5);
      const shot = await show(sceneOf(sheet(matte(1, { map }))));
      await expectAgreement(shot);
      map.offset.set(-0.7, 0.3);
      await expectAgreement(shot, 'slid');
    },
  );

  test('a second UV set, an emissive map, sRGB bytes and a flipped image', async () => {
    const bytes = Uint8Array.from({ length: 4 * 16 * 16 }, (_, i) => [(i >> 2) % 16, i >> 6, 8, 15][i % 4] * 17);
    const map = Object.assign(new THREE.DataTexture(bytes, 16, 16), {
      colorSpace: THREE.SRGBColorSpace,
      magFilter: THREE.LinearFilter,
      minFilter: THREE.LinearFilter,
      flipY: true,
      channel: 1,
      needsUpdate: true,
    });
    const emissiveMap = Object.assign(waves(), { channel: 1 });
    const mesh = sheet(matte(1, { map, emissiveMap, emissive: 'white', emissiveIntensity: 5 }));
    mesh.geometry.setAttribute('uv1', new THREE.Float32BufferAttribute([0, 0, 0, 1, 1, 0, 1, 1], 2));
    await expectAgreement(await show(sceneOf(mesh)));
  });

  test.each([
    ['the alpha of its map', () => ({ map: disc((inside) => [...GREEN, inside]) })],
    ['an alpha map', () => ({ alphaMap: disc((inside) => [inside, 1, 1]) })],
    [
      'an alpha map beside a colour map',
      () => ({ map: waves(), alphaMap: disc((inside) => [inside, inside, inside]) }),
    ],
  ])('a cut-out by %s', async (_, maps) => {
    const material = matte(1, { alphaTest: 0.5, ...maps() });
    const shot = await show(sceneOf(sheet(material), box([3, 3, 1], [0, 0, -1], matte(RED))));
    await expectAgreement(shot);
    material.alphaTest = 0;
    await expectAgreement(shot, 'solid');
  });

  test('edits of factors, maps and texels', async () => {
    const material = matte(RED);
    const shot = await show(sceneOf(sheet(material)));
    const edits = {
      colour: () => material.color.setRGB(0.9, 0.9, 0.9),
      emission: () => material.emissive.setRGB(1, 2, 3),
      'a new map': () => Object.assign(material, { map: waves(), needsUpdate: true }),
      'new texels': () => {
        material.map.image.data.copyWithin(0, 4 * 32 * 16);
        material.map.needsUpdate = true;
      },
      'a disposed map that is still in use': () => material.map.dispose(),
      'a larger map': () => {
        material.map.dispose();
        material.map = textureOf(128, 64, (u, v) => [u, v, 0.2]);
      },
      'a smaller atlas': () => shot.gi.set({ atlasMegabytes: 1 }),
      'no map': () => Object.assign(material, { map: null, needsUpdate: true }),
    };
    for (const [name, edit] of Object.entries(edits)) {
      edit();
      await expectAgreement(shot, name);
    }
  });

  test('a roughness map counts by its mean', async () => {
    const roughnessMap = textureOf(8, 8, (u) => [0, u < 0.5 ? 0.2 : 0.6, 0]);
    const shot = await show(sceneOf(sheet(matte(1, { roughnessMap }))));
    expect(Math.max(...(await shot.view('traced-roughness')).data)).toBeCloseTo(0.4, 2);
  });

  test('Basic, Lambert, Phong and Toon materials', async () => {
    const meshes = ['Basic', 'Lambert', 'Phong', 'Toon'].map((kind, i) => {
      const material = new THREE[`Mesh${kind}Material`]({ color: 0xc08040 });
      return box([1, 1, 1], [(i & 1) * 1.2 - 0.6, (i >> 1) * 1.2 - 0.6, 0], material);
    });
    await expectAgreement(await show(sceneOf(...meshes)));
  });
});

test('rays meet what `trace` says, and no helpers, overlays or other layers', async () => {
  const wall = box([2, 2, 0.1], [0, 0, -1], matte(GREEN));
  const alone = await (await show(sceneOf(wall))).view('albedo');
  const lamp = placed(new THREE.PointLight(), [0.5, 0.5, 0]);
  const blocker = box([1, 1, 1], [0, 0, 0], matte(RED));
  const group = new THREE.Group().add(blocker);
  const elsewhere = box([1, 1, 1], [-1, 0, 0]);
  elsewhere.layers.set(3);
  const overlay = box([1, 1, 1], [1, 0, 0], new THREE.MeshBasicMaterial({ depthTest: false }));
  const helpers = [new THREE.PointLightHelper(lamp, 0.5), new THREE.ArrowHelper(undefined, undefined, 1, 0xff00, 1, 1)];
  const shot = await show(sceneOf(wall, lamp, group, elsewhere, overlay, ...helpers));
  const isBlocked = (image) => shareDiffering(image, alone) > 0.01;
  async function expectBlocked(blocked) {
    expect(isBlocked(await shot.view('traced-albedo'))).toBe(blocked);
  }

  await expectBlocked(true);
  group.userData.rtgi = { trace: 'never' };
  await expectBlocked(false);
  blocker.userData.rtgi = { trace: 'auto' };
  await expectBlocked(true);
  group.visible = false;
  await expectBlocked(false);
  blocker.userData.rtgi.trace = 'always';
  await expectBlocked(true);
});

test.each([1, 2, 3])('after random edits with seed %d, the world is that of a fresh start', async (seed) => {
  const random = seededRandom(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const materials = [
    matte(RED),
    matte(GREEN),
    glowing(BLUE, 0.5),
    matte(1, { map: textureOf(4, 4, () => [0.7, 0.6, 0.1]) }),
  ];
  const shared = [ball(0.4), new THREE.BoxGeometry(0.7, 0.7, 0.7)];
  const geometry = () =>
    random() < 0.5
      ? pick(shared)
      : pick(shared)
          .clone()
          .translate(...randomPoint(random, 1));
  const groups = [new THREE.Group(), new THREE.Group()];
  const meshes = [];
  function reshape(mesh) {
    mesh.geometry = geometry();
    // Two meshes of one geometry in one place would fight for depth, and either could win.
    if (shared.includes(mesh.geometry)) mesh.position.addScalar(0.01 * (1 + meshes.indexOf(mesh)));
  }
  function add() {
    meshes.push(new THREE.Mesh());
    reshape(meshes.at(-1));
    meshes.at(-1).material = pick(materials);
    pick(groups).add(meshes.at(-1));
  }
  const edits = [
    add,
    () => [add(), add(), add()],
    () => pick(meshes).removeFromParent(),
    () => pick(groups).add(pick(meshes)),
    () => pick([...groups, ...meshes]).position.copy(randomPoint(random, 0.8)),
    () => pick(groups).quaternion.copy(randomRotation(random)),
    () => (pick(meshes).visible = random() < 0.5),
    () => (pick(meshes).material = pick(materials)),
    () => reshape(pick(meshes)),
    () => pick(meshes).geometry.rotateY(1),
    () => pick(materials).color.setRGB(random(), random(), random()),
  ];
  for (let i = 0; i < 8; i++) add();
  const scene = sceneOf(...groups);
  const shot = await show(scene);
  for (let step = 0; step < 60; step++) {
    pick(edits)();
    if (random() < 0.5) await shot.frames(1);
  }
  // Of two surfaces in the very same place, either may be hit.
  for (const [i, mesh] of meshes.entries()) if (shared.includes(mesh.geometry)) mesh.scale.setScalar(1 + i / 200);
  // A mesh that was edited while its BLAS was being built needs a second build.
  for (let round = 0; round < 2; round++) await untilBuilt(shot);
  await expectAgreement(shot);
  const fresh = await show(scene);
  for (const name of ['traced-albedo', 'traced-normal', 'traced-emission'])
    expect(shareDiffering(await shot.view(name), await fresh.view(name)), name).toBeLessThan(0.002);
});
