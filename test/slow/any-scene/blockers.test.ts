// Rays meet what three draws, and nothing that it does not.
import { RectAreaLightTexturesLib } from 'three/addons/lights/RectAreaLightTexturesLib.js';
import { WaterMesh as FlowingWater } from 'three/addons/objects/Water2Mesh.js';
import { WaterMesh } from 'three/addons/objects/WaterMesh.js';
import { mergeGeometries } from 'three/addons/utils/BufferGeometryUtils.js';
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { describe, expect, test } from 'vitest';
import { brightness, colorSeen, expectNear, meanColor } from '../../support/measures.js';
import { box, cameraAt, floor, glowing, matte, panel, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';
import { expectHalfShaded, fromAbove, sunlit } from '../../support/sunlit.js';

const { light, renderer } = await openStudio(32);
/** With no bounce light, the floor shows the direct light alone. */
const DIRECT = { probeDensity: 1, probeBudget: 16, intensity: 0 };
const shine = async (scene, frames = 3, options = {}) =>
  (await light(scene, fromAbove(), { ...DIRECT, ...options })).frames(frames);
const level = (side = 2, y = 1) => new THREE.PlaneGeometry(side, side).rotateX(-Math.PI / 2).translate(0, y, 0);
const nodes = (more) => Object.assign(new THREE.MeshStandardNodeMaterial(), more);
const flat = (...rgba) => textureOf(2, 2, () => rgba);

describe('the sun passes', () => {
  const basic = (more) => new THREE.MeshBasicMaterial({ color: 0x335588, side: THREE.BackSide, ...more });
  const dome = (material, geometry = new THREE.SphereGeometry(40)) => [
    new THREE.Mesh(geometry, material),
    box([0.1, 0.1, 0.1], [1, 0.05, 0]),
  ];
  const SIDES = [
    [30, 0, 0],
    [-30, 0, 0],
    [0, 30, 0],
    [0, 0, 30],
    [0, 0, -30],
    [0, -30, 0],
  ];
  const planes = (count, material) => SIDES.slice(0, count).map((at) => panel([60, 60], at, [0, 0, 0], material));
  const cards = (more) => {
    const material = matte(1, { map: textureOf(16, 1, (u) => [1, 1, 1, Number(u < 0.1)]), ...more });
    return Array.from({ length: 70 }, (_, i) => new THREE.Mesh(level(2, 1 + 0.01 * i), material));
  };

  test.each(
    Object.entries({
      'a wireframe': () => [box([1, 1, 1], [0, 2, 0], matte(1, { wireframe: true }))],
      'the wireframe sides of a mesh': () => [
        box(
          [1, 1, 1],
          [0, 2, 0],
          [matte(), matte(), ...Array(2).fill(matte(1, { wireframe: true })), matte(), matte()],
        ),
      ],
      'a sky of six planes': () => planes(6, basic({ side: THREE.FrontSide })),
      'a sky of five glowing planes': () => planes(5, glowing(0.2)),
      'a transparent dome': () => dome(basic({ transparent: true, opacity: 0.9 })),
      'a double-sided dome': () => dome(basic({ side: THREE.DoubleSide })),
      'a black, glowing dome': () => dome(Object.assign(glowing(0.2), { side: THREE.BackSide })),
      'a lit dome': () => dome(new THREE.MeshLambertMaterial({ side: THREE.BackSide })),
      'a small lit dome': () => dome(matte(0.5, { side: THREE.BackSide }), new THREE.SphereGeometry(1.5)),
      'half a lit dome, turned inside out': () =>
        dome(matte(), new THREE.SphereGeometry(40, 16, 8, 0, 2 * Math.PI, 0, Math.PI / 2).scale(-1, 1, 1)),
      'a small sky that follows the camera and writes no depth': () => [
        box([3, 3, 3], [0, 0.9, 0], basic({ depthWrite: false })),
        box([1, 1, 1], [9, 0.5, 0]),
      ],
      'a dome with one thing far outside it': () => [
        ...dome(basic({ side: THREE.DoubleSide })),
        box([1, 1, 1], [2, 0.5, 0]),
        box([1, 1, 1], [0, -100, 0]),
      ],
      'the lid of a cylinder of sky': () => [
        ...dome(basic(), new THREE.CylinderGeometry(30, 30, 60, 16, 1, true)),
        panel([60, 60], [0, 30, 0], [0, 0, 0], basic({ side: THREE.FrontSide })),
      ],
      'an unlit moon under a dome': () => [
        ...dome(basic()),
        box([4, 4, 4], [0, 25, 0], basic({ side: THREE.FrontSide })),
      ],
      water: () => [new WaterMesh(level(), { waterNormals: flat(0.5, 0.5, 1) })],
      'flowing water': () => [
        new FlowingWater(level(), { normalMap0: flat(0.5, 0.5, 1), normalMap1: flat(0.5, 0.5, 1) }),
      ],
      'a backdrop node': () => [new THREE.Mesh(level(), nodes({ backdropNode: T.viewportSharedTexture().rgb }))],
      'a colour that reads the viewport': () => [
        new THREE.Mesh(level(), nodes({ colorNode: T.viewportSharedTexture().mul(0.9), transparent: true })),
      ],
      'the clear texels of 70 blended cards': () => cards({ transparent: true }),
      'the clear texels of 70 cut-outs': () => cards({ alphaTest: 0.5 }),
    }),
  )('%s', async (_, make) => expectNear(meanColor(await shine(sunlit(...make()))), 0.5, 0.02));

  test('a dome that is seen from outside', async () => {
    const scene = sunlit(...dome(basic({ map: flat(1, 1, 1) }), new THREE.BoxGeometry(20, 20, 20)));
    const shot = await light(scene, cameraAt([0, 15, 0.1], [0, 0, 0], 4), DIRECT);
    expectNear(meanColor(await shot.frames(3)), 0.5, 0.02);
  });

  test('an unlit ball at the place of its light', async () => {
    const scene = sunlit();
    const ball = new THREE.Mesh(new THREE.SphereGeometry(1), new THREE.MeshBasicMaterial());
    scene.getObjectByProperty('isLight', true).translateY(9).add(ball);
    expectNear(meanColor(await shine(scene)), 0.5, 0.02);
  });
});

test.each([
  ['two double-sided halves', 2, 1, THREE.DoubleSide],
  ['two halves', 2, 1, THREE.BackSide],
  ['eighths', 4, 2, THREE.DoubleSide],
])('a sky in %s lets the sun in from any side, and gives its own light', async (_, around, down, side) => {
  const [turn, tilt] = [(2 * Math.PI) / around, Math.PI / down];
  const material = new THREE.MeshBasicMaterial({ color: new THREE.Color(0.4, 0.4, 0.4), side });
  const pieces = Array.from({ length: around * down }, (__, i) => {
    const piece = new THREE.SphereGeometry(40, 8, 8, turn * (i % around), turn, tilt * Math.floor(i / around), tilt);
    return placed(new THREE.Mesh(piece, material), [3, -3, 3]);
  });
  const suns = [-1, 1].map((z) => placed(new THREE.DirectionalLight(0xffffff, Math.PI / Math.SQRT2), [0, 1, z]));
  const scene = sceneOf(floor(4, matte(0.5)), ...suns, ...pieces);
  expectNear(meanColor(await shine(scene, 8, { intensity: 1 })), 0.5 * (1 + 0.4), 0.04);
});

describe('a lit shell is a room, and takes shadows, however near the camera can see', () => {
  const inward = () => matte(0.5, { side: THREE.BackSide });
  const closeUp = () => {
    const camera = Object.assign(fromAbove(), { near: 0.001 });
    camera.updateProjectionMatrix();
    return camera;
  };

  test('if only a lamp in it lights it', async () => {
    const lamp = placed(new THREE.PointLight(0xffffff, 9 * Math.PI), [0, 3, 0]);
    const scene = sceneOf(box([6, 4, 6], [0, 2, 0], inward()), box([1, 0.2, 1], [-0.5, 2, 0]), lamp);
    expectHalfShaded(await (await light(scene, closeUp(), DIRECT)).frames(3));
  });

  test('if it is the walls and ceiling over a floor', async () => {
    const walls = box([4, 2, 4], [0, 1, 0], inward());
    walls.geometry.setIndex([...walls.geometry.index.array].toSpliced(18, 6));
    const scene = sunlit(walls, box([0.3, 0.3, 0.3], [0.6, 0.15, 0]));
    expect(brightness(await (await light(scene, closeUp(), DIRECT)).frames(3))).toBeLessThan(0.01);
  });
});

test.each(
  Object.entries({
    'a room of one inward box': () => [box([5, 3, 5], [0, 1.49, 0], matte(0.5, { side: THREE.BackSide }))],
    'a hall with things on its floor': () => [
      box([40, 30, 40], [0, 14.99, 0], matte(0.5, { side: THREE.BackSide })),
      box([1, 1, 1], [2, 0.5, 0]),
    ],
    'an unlit roof': () => [new THREE.Mesh(level(20), new THREE.MeshBasicMaterial())],
    'a lit floor with a reflector in its colour': () => [
      new THREE.Mesh(level(), nodes({ colorNode: T.reflector().mul(0.5) })),
    ],
  }),
)('%s stops the sun', async (_, make) => expect(brightness(await shine(sunlit(...make())))).toBeLessThan(0.01));

describe('a light at the height of 1', () => {
  const sphere = (radius) => new THREE.SphereGeometry(radius, 12, 8);
  const at = (geometry, material, y = 1) => placed(new THREE.Mesh(geometry, material), [0, y, 0]);
  const lamp = () => placed(new THREE.PointLight(0xffffff, Math.PI), [0, 1, 0]);
  const camera = cameraAt([1.5, 0.4, 0], [0, 0, 0], 20);
  const lightUnder = async (shot) => colorSeen(await shot.frames(2), camera, [0, 0, 0], 0)[0];
  const shotOf = (...meshes) => light(sceneOf(floor(20), lamp(), ...meshes), camera, DIRECT);

  test.each(
    Object.entries({
      'a plain globe': () => [at(sphere(0.2), matte())],
      'a bulb in a frosted globe': () => [
        at(sphere(0.05), glowing(1)),
        at(sphere(0.3), matte(1, { transparent: true, opacity: 0.9 })),
      ],
      'a small, double-sided bulb': () => [at(sphere(0.05), matte(1, { side: THREE.DoubleSide }))],
      'a double-sided globe, as glTF files have': () => [at(sphere(0.2), matte(1, { side: THREE.DoubleSide }))],
      'a lamp on a post, in one mesh': () => [
        at(mergeGeometries([sphere(0.1), new THREE.BoxGeometry(0.1, 3, 0.1).translate(-1, 0, 0)]), glowing(1)),
      ],
      'a lantern of glowing panes': () =>
        [
          [1, 0, 0],
          [-1, 0, 0],
          [0, 1, 0],
          [0, -1, 0],
          [0, 0, 1],
          [0, 0, -1],
        ].map(([x, y, z]) =>
          box(
            [x, y, z].map((along) => (along ? 0.01 : 0.4)),
            [0.2 * x, 1 + 0.2 * y, 0.2 * z],
            glowing(1),
          ),
        ),
      'a lantern with a plain cap and base': () => [
        at(new THREE.CylinderGeometry(0.3, 0.3, 0.5, 12, 1, true), glowing(1)),
        ...[0.74, 1.26].map((y) => box([0.6, 0.02, 0.6], [0, y, 0])),
      ],
      'a flat ceiling panel': () => [at(new THREE.BoxGeometry(0.6, 0.03, 0.6), glowing(1))],
      'a glowing disc just under it': () => [at(new THREE.CircleGeometry(0.15).rotateX(Math.PI / 2), glowing(1), 0.98)],
    }),
  )('shines out of %s', async (_, make) => expectNear(await lightUnder(await shotOf(...make())), 0.5, 0.03));

  test.each(
    Object.entries({
      'an open bowl under it': () => [
        at(new THREE.SphereGeometry(0.3, 12, 8, 0, 2 * Math.PI, 1.2, Math.PI - 1.2), matte()),
      ],
      'a double-sided hut': () => [at(new THREE.BoxGeometry(1, 1, 1), matte(0.5, { side: THREE.DoubleSide }))],
      'an open, glowing shade on its side': () => [
        at(
          new THREE.CylinderGeometry(0.3, 0.3, 0.6, 12, 1, true).rotateX(Math.PI / 2),
          Object.assign(glowing(1), { side: THREE.DoubleSide }),
        ),
      ],
      'a double-sided hut with a faint glow': () => [
        at(new THREE.BoxGeometry(1, 1, 1), matte(0.5, { side: THREE.DoubleSide, emissive: 0x303030 })),
      ],
      'a shelf under its globe': () => [at(sphere(0.2), matte()), box([0.3, 0.01, 0.3], [0, 0.6, 0])],
    }),
  )('is shaded by %s', async (_, make) => expect(await lightUnder(await shotOf(...make()))).toBeLessThan(0.01));

  test.each([
    ['shines through a housing just in front of it', [0.2, 0.3, 0.2], 1],
    ['is shaded by a slab just in front of it', [1.6, 0.1, 1.6], 0],
    ['is shaded by a block that is farther off', [0.2, 0.3, 0.2], 0, 0.35],
  ])('that is a spot %s', async (_, size, share, gap = 0.02) => {
    const spot = placed(new THREE.SpotLight(0xffffff, Math.PI, 0, 0.3), [0, 1, 0]);
    const shot = await light(sceneOf(floor(20), spot, box(size, [0, 1 - gap - size[1] / 2, 0])), camera, DIRECT);
    expect(Math.abs((await lightUnder(shot)) - 0.5 * share)).toBeLessThan(0.015);
  });

  test('shines out of a glowing globe that fills much of the scene', async () => {
    const scene = sceneOf(floor(1), lamp(), at(sphere(0.5), glowing(1)));
    expectNear(await lightUnder(await light(scene, camera, DIRECT)), 0.5, 0.03);
  });

  test.each([
    ['shines out of a glowing box', () => box([0.3, 0.04, 0.3], [0, 1, 0], glowing(1)), 1],
    ['shines through a glowing panel', () => panel([0.3, 0.3], [0, 0.99, 0], [0, 0, 0], glowing(1)), 1],
    ['is shaded by a plain panel', () => panel([0.3, 0.3], [0, 0.99, 0], [0, 0, 0]), 0],
  ])('that is a rectangle %s', async (_, make, share) => {
    THREE.RectAreaLightNode.setLTC(RectAreaLightTexturesLib.init());
    const rectangle = placed(new THREE.RectAreaLight(0xffffff, 25 * Math.PI, 0.2, 0.2), [0, 1, 0], [0, 0, 0]);
    const shot = await light(sceneOf(floor(20), rectangle, make()), camera, DIRECT);
    expect(Math.abs((await lightUnder(shot)) - 0.5 * share)).toBeLessThan(0.025);
  });

  test('shines out of a globe in the frame that brings the globe to it', async () => {
    const globe = at(sphere(0.2), matte(), 3);
    const shot = await shotOf(globe);
    await shot.frames(2);
    globe.position.y = 1;
    expectNear(colorSeen(await shot.frames(1), camera, [0, 0, 0], 0), 0.5, 0.03);
    globe.position.y = 0.7;
    expect(colorSeen(await shot.frames(1), camera, [0, 0, 0], 0)[0]).toBeLessThan(0.01);
  });
});

describe('a roof is cut in half by', () => {
  const leftHalf = () => textureOf(256, 1, (u) => Array(4).fill(Number(u < 0.5)));
  const onRight = T.positionLocal.x.greaterThan(0);
  const slab = () => new THREE.BoxGeometry(2, 0.1, 2).translate(0, 1.5, 0);
  const withAttribute = (name, itemSize, values) =>
    level().setAttribute(name, new THREE.Float32BufferAttribute(values, itemSize));
  const discarding = (condition, result) => T.Fn(() => (T.Discard(condition), result))();

  test.each(
    Object.entries({
      'an alpha map with a transform of its own': () => {
        const [map, alphaMap] = [flat(1, 1, 1), textureOf(256, 1, (u) => Array(4).fill(Number(u > 0.5)))];
        map.repeat.setScalar(0.2);
        Object.assign(alphaMap, { rotation: Math.PI }).center.setScalar(0.5);
        return new THREE.Mesh(level(), matte(1, { map, alphaMap, alphaTest: 0.5 }));
      },
      'an alpha map on a second set of UVs': () => {
        const geometry = withAttribute('uv1', 2, level().attributes.uv.array);
        geometry.attributes.uv.array.fill(0.9);
        return new THREE.Mesh(
          geometry,
          matte(1, { map: flat(1, 1, 1), alphaMap: Object.assign(leftHalf(), { channel: 1 }), alphaTest: 0.5 }),
        );
      },
      'vertex alpha': () =>
        new THREE.Mesh(
          withAttribute(
            'color',
            4,
            [1, 0, 1, 0].flatMap((alpha) => [1, 1, 1, alpha]),
          ),
          matte(1, { vertexColors: true, alphaTest: 0.5 }),
        ),
      'a mask of the place, on faces that share their UVs': () =>
        new THREE.Mesh(slab(), nodes({ maskNode: onRight.not() })),
      'a mask of the place, with no UVs': () =>
        new THREE.Mesh(slab().deleteAttribute('uv'), nodes({ maskNode: onRight.not() })),
      'a mask of the place, on many triangles': () =>
        new THREE.Mesh(
          new THREE.BoxGeometry(2, 0.1, 2, 60, 1, 60).translate(0, 1.5, 0),
          nodes({ maskNode: onRight.not() }),
        ),
      'a mask that also hides what is near the camera': () =>
        new THREE.Mesh(slab(), nodes({ maskNode: onRight.not().and(T.positionView.z.lessThan(-3)) })),
      'a discard by the place': () => new THREE.Mesh(slab(), nodes({ colorNode: discarding(onRight, T.vec3(0.5)) })),
      'a discard by the UVs, in the roughness': () =>
        new THREE.Mesh(level(), nodes({ roughnessNode: discarding(T.uv().x.greaterThan(0.5), T.float(1)) })),
    }),
  )('%s', async (_, make) => expectHalfShaded(await shine(sunlit(make()))));
});

test('a hashed alpha with no map lets its share of the sun through', async () => {
  const veil = new THREE.Mesh(level(), matte(1, { alphaHash: true, opacity: 0.25 }));
  expectNear(meanColor(await shine(sunlit(veil))), 0.375, 0.03);
});

describe('half a roof is made of', () => {
  /** Two tiles, which cover the left half once they are placed. */
  const tile = () => new THREE.BoxGeometry(1, 0.01, 1);
  const PLACES = Float32Array.of(-0.5, 1, -0.5, -0.5, 1.2, 0.5);
  const shifted = (shift) => nodes({ positionNode: T.positionLocal.add(shift) });
  const unculled = (mesh, more = {}) => Object.assign(mesh, { frustumCulled: false, ...more });

  test.each(
    Object.entries({
      'an InstancedBufferGeometry': () => {
        const geometry = Object.assign(new THREE.InstancedBufferGeometry().copy(tile()), { instanceCount: 2 });
        geometry.setAttribute('shift', new THREE.InstancedBufferAttribute(PLACES, 3));
        return unculled(new THREE.Mesh(geometry, shifted(T.attribute('shift', 'vec3'))));
      },
      'flat instances that a shader turns': () => {
        const upright = T.vec3(T.positionLocal.x, 0, T.positionLocal.y);
        const positionNode = upright.add(T.instancedArray(PLACES, 'vec3').toAttribute());
        return unculled(new THREE.Mesh(new THREE.PlaneGeometry(), nodes({ positionNode })), { count: 2 });
      },
      'an InstancedMesh whose matrices say nothing': () =>
        unculled(
          new THREE.InstancedMesh(
            tile(),
            shifted(T.instancedBufferAttribute(new THREE.InstancedBufferAttribute(PLACES, 3))),
            2,
          ),
        ),
    }),
  )('%s', async (_, make) => expectHalfShaded(await shine(sunlit(make()))));

  test.each(
    Object.entries({
      instances: () => {
        const places = T.instancedArray(PLACES.slice(), 'vec3');
        return [unculled(new THREE.Mesh(tile(), shifted(places.toAttribute())), { count: 2 }), places, 2];
      },
      vertices: () => {
        const geometry = level(1).scale(1, 1, 2).translate(-0.5, 0, 0);
        const places = T.instancedArray(geometry.attributes.position.array.slice(), 'vec3');
        return [unculled(new THREE.Mesh(geometry, nodes({ positionNode: places.element(T.vertexIndex) }))), places, 4];
      },
    }),
  )('%s that a compute pass moves', async (_, make) => {
    const [mesh, places, count] = make();
    const moveBy = (x) =>
      void renderer.compute(T.Fn(() => void places.element(T.instanceIndex).x.addAssign(x))().compute(count));
    moveBy(5);
    const shot = await light(sunlit(mesh), fromAbove(), DIRECT);
    expectNear(meanColor(await shot.frames(2)), 0.5, 0.02);
    moveBy(-5);
    // The GPU is asked once in 8 frames, and its answer takes a few more.
    expectHalfShaded(await shot.frames(20));
  });
});
