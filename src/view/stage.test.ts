import { KHRLightsPunctual } from '@gltf-transform/extensions';
import { BoxGeometry, Lighting, PlaneGeometry, Vector3 } from 'three/webgpu';
import { describe, expect, test } from 'vitest';
import { colorAt, largestDifference } from '../../test/support/images.js';
import { addAccessor, addMesh, addMove, addNode, emptyModel, lastNode, matte } from '../../test/support/models.js';
import { radianceFile } from '../../test/support/skies.js';
import { openViews } from '../../test/support/views.js';
import { LoopedLighting } from './light-loop.js';
import { fittingLightScale } from './light-scale.js';

const { renderer, save, open, draw } = await openViews();
const camera = { position: [0, 0, 3], target: [0, 0, 0] };
const sky = { color: [1, 1, 1] };
const alphaInMiddle = ({ alpha }) => alpha[9 * 18 + 9];

function box() {
  const model = emptyModel();
  const primitive = addMesh(model, new BoxGeometry(), matte(model, [0.8, 0.1, 0.1]));
  return { model, primitive, node: lastNode(model) };
}

describe('an animation', () => {
  test("keeps the planes of the model's camera, and follows it", async () => {
    const { model } = box();
    const lens = model.createCamera().setZNear(0.25).setZFar(500);
    addMove(model, addNode(model).setTranslation([0, 0, 40]).setCamera(lens), [0, 0, 4], [0, 0, 2]);
    const stage = await open(model, {});
    stage.setTime(1);
    expect(stage.camera).toMatchObject({ near: 0.25, far: 500, position: { z: 3 } });
    expect(alphaInMiddle(await draw(stage))).toBe(1);
  });

  test('gives a camera with no far plane one that holds the scene', async () => {
    const { model, node } = box();
    addNode(model).setCamera(model.createCamera().setZNear(0.5).setZFar(undefined));
    addMove(model, node, [0, 0, 0], [0, 0, -2e7]);
    const stage = await open(model);
    stage.setTime(1);
    expect([stage.camera.near, stage.camera.far / 1e7]).toEqual([0.5, expect.closeTo(1, 1)]);
  });

  test.each([
    ['nearer', -40, 0],
    ['further', 2, -10],
  ])("fits a view file's planes to what moves %s than its rest pose", async (_, rest, z) => {
    const { model, node } = box();
    addMove(model, node.setTranslation([0, 0, rest]), [0, 0, z], [0, 0, z]);
    const stage = await open(model, { camera: { ...camera, fov: 10 } });
    stage.setTime(1);
    expect(alphaInMiddle(await draw(stage))).toBe(1);
  });

  test('shows a skinned figure that walks into view, whatever was drawn before', async () => {
    const { model, primitive, node } = box();
    const each = (values) => Array.from({ length: 24 }, () => values).flat();
    primitive.setAttribute('JOINTS_0', addAccessor(model, 'VEC4', each([0, 0, 0, 0]), Uint8Array));
    primitive.setAttribute('WEIGHTS_0', addAccessor(model, 'VEC4', each([1, 0, 0, 0])));
    const hips = addNode(model).setTranslation([-30, 0, -30]);
    node.setSkin(model.createSkin().addJoint(hips));
    addMove(model, hips, [-30, 0, -30], [30, 0, 30]);
    const stage = await open(model, { camera });
    const alphas = [];
    for (const seconds of [0, 1, 0.5, 1]) {
      stage.setTime(seconds);
      alphas.push(alphaInMiddle(await draw(stage)));
    }
    expect(alphas).toEqual([0, 1, 0, 1]);
  });

  test('plays the clip that is named or numbered, and names the clips if there is no such one', async () => {
    const { model, node } = box();
    addMove(model, node, [0, 0, 0], [2, 0, 0], 'right');
    addMove(model, node, [0, 0, 0], [0, 2, 0], 'up');
    const places = [];
    for (const clip of [undefined, 'up', 1]) {
      const stage = await open(model, { clip });
      stage.setTime(1);
      places.push(stage.scene.getObjectByProperty('isMesh', true).position.toArray().join());
    }
    expect(places).toEqual(['1,0,0', '0,1,0', '0,1,0']);
    await expect(open(model, { clip: 'run' })).rejects.toThrow(/view\.json: clip: .*"run".*"right","up"/);
  });
});

describe('a view file', () => {
  // The middle of the image is +X, and three quarters along it is +Z.
  const QUARTERS = [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
    [1, 1, 0],
  ];
  save(
    'quarters.hdr',
    radianceFile((x) => QUARTERS[((x + 4) >> 3) % 4], { width: 32, height: 16 }),
  );
  const cornerOf = async (keys) => {
    const picture = await draw(await open(emptyModel(), { camera: { ...camera, fov: 40 }, ...keys }));
    return [...colorAt(picture, 0.5, 0), picture.alpha[9]];
  };

  test('turns and brightens its environment', async () => {
    expect(largestDifference(await cornerOf({ env: 'quarters.hdr' }), [0, 1, 0, 1])).toBeLessThan(0.01);
    // A quarter turn about +Y takes +X to -Z.
    const turned = await cornerOf({ env: 'quarters.hdr', envRotation: 90, envIntensity: 3 });
    expect(largestDifference(turned, [0, 0, 3, 1])).toBeLessThan(0.03);
  });

  test('hides the sky behind a background, and keeps its light', async () => {
    const picture = await draw(await open(box().model, { camera, sky, background: 'transparent' }));
    expect([picture.alpha[0], alphaInMiddle(picture)]).toEqual([0, 1]);
    expect(colorAt(picture, 0.5, 0.5)[0]).toBeCloseTo(0.8, 1);
  });

  test('has a floor, within the far plane', async () => {
    const keys = { camera: { position: [0, 1, 3], target: [0, -0.5, -6], fov: 5 } };
    const alphaWith = async (floor) => (await draw(await open(box().model, { ...keys, floor }))).alpha[9];
    expect([await alphaWith(false), await alphaWith(true)]).toEqual([0, 1]);
  });

  test('has daylight by the hour', async () => {
    const [noon, night] = [await cornerOf({ hour: 12 }), await cornerOf({ hour: 0 })];
    expect(noon[2]).toSatisfy((blue) => blue > 0.5 && blue < 2);
    expect(night[2]).toSatisfy((blue) => blue > 0.005 && blue < 0.05);
  });

  test.each(['perspective', 'orthographic'])(
    "describes a model's rolled %s camera so that it opens the same",
    async (type) => {
      const { model } = box();
      const lens = model.createCamera().setType(type).setYFov(0.6).setXMag(2).setYMag(2).setZNear(0.5).setZFar(9);
      addNode(model).setTranslation([1, 0, 3]).setRotation([0, 0.28, 0.96, 0]).setCamera(lens);
      const first = await open(model);
      const second = await open(model, { camera: first.rig.describe() });
      const [a, b] = [first, second].map((stage) => new Vector3(0.3, 0.2, 0.1).project(stage.camera));
      expect(a.distanceTo(b)).toBeLessThan(1e-5);
    },
  );

  test.each([
    [{ background: 'white' }, /background: expected "sky"/],
    [{ toneMapping: 'filmic' }, /toneMapping: .*"agx"/],
    [{ hour: 3, sky }, /hour: .*leave out/],
    [{ exposure: 0 }, /exposure/],
    [{ camera: { ...camera, near: 2, far: 1 } }, /camera: near must be less/],
    [{ env: 'gone.exr' }, /view\.json: .*gone\.exr: no such file/],
  ])('is refused for %j', (keys, message) => expect(open(box().model, keys)).rejects.toThrow(message));
});

describe('many lights', () => {
  function lamps(count) {
    const model = emptyModel();
    addMesh(model, new PlaneGeometry(4, 4), matte(model, [0.5, 0.5, 0.5]).setRoughnessFactor(0.5));
    const extension = model.createExtension(KHRLightsPunctual);
    for (let i = 0; i < count; i++) {
      const type = ['point', 'spot', 'directional'][i % 3];
      const light = extension
        .createLight()
        .setType(type)
        .setIntensity((4 + (i % 5)) / count)
        .setColor([1, (i % 4) / 3, 0.5]);
      if (i % 2 === 1 && type !== 'directional') light.setRange(1.5);
      addNode(model)
        .setTranslation([Math.sin(i), Math.cos(1.7 * i), 0.7])
        .setRotation([Math.sin(0.3 * Math.sin(i)), 0, 0, Math.cos(0.3 * Math.sin(i))])
        .setExtras({ rtgi: { castShadows: i % 7 > 0 } })
        .setExtension('KHR_lights_punctual', light);
    }
    return model;
  }

  test('in a loop give what three gives', async () => {
    const stage = await open(lamps(21), { camera });
    expect(renderer.lighting).toBeInstanceOf(LoopedLighting);
    const looped = await draw(stage);
    renderer.lighting = new Lighting();
    const unrolled = await draw(stage);
    expect(Math.min(...colorAt(unrolled, 0.5, 0.5))).toBeGreaterThan(0.05);
    expect(largestDifference(looped.data, unrolled.data)).toBeLessThan(0.005);
  });

  test('make a shader no longer than a few do, and all count', async () => {
    const found = [];
    for (const count of [300, 1500]) {
      const stage = await open(lamps(count), { camera });
      const { fragmentShader } = await renderer.debug.getShaderAsync(
        stage.scene,
        stage.camera,
        stage.scene.getObjectByProperty('isMesh', true),
      );
      found.push({ length: fragmentShader.length, red: colorAt(await draw(stage), 0.5, 0.5, 6)[0] });
    }
    expect(found[1].length / found[0].length).toBeCloseTo(1, 1);
    expect(found[1].red / found[0].red).toBeCloseTo(1, 1);
  });
});

describe('the light scale', () => {
  test('dims every source alike', async () => {
    const { model, primitive } = box();
    primitive.getMaterial().setEmissiveFactor([0, 1, 0]);
    const stage = await open(model, { camera, sky, sun: { toward: [0, 0, 1], intensity: 3 } });
    const whole = await draw(stage);
    stage.lightScale = 1 / 16;
    const dimmed = (await draw(stage)).data.map((value) => 16 * value);
    expect(largestDifference(dimmed, whole.data)).toBeLessThan(0.005);
  });

  /** The scale at which a picture of these levels comes to rest. */
  function settled(levels, scale = 1) {
    const drawn = Float32Array.from(levels.flatMap((level) => Array(3).fill(Math.min(65504, level * scale))));
    const next = fittingLightScale(scale, drawn, Math.max(...drawn));
    return next === scale ? scale : settled(levels, next);
  }

  test.each([[[1e5, 1e6, 1e7]], [[1e17, 1e18, 1e18]], [[0.25, 1e6, 1e6]], [[1, 1, 1, 1e7]], [[1e-7, 1e-6, 1e-5]]])(
    'fits %j into half floats',
    (levels) => {
      expect(levels.at(-1) * settled(levels)).toBeLessThan(30_000);
      expect(levels[0] * settled(levels)).toBeGreaterThan(2 ** -14);
    },
  );

  test('is 1 for a picture that fits, and returns to it', () => {
    expect([settled([0.01, 1, 5000]), settled([0, 0]), settled([0.1, 1, 2], 2 ** -20)]).toEqual([
      1,
      1,
      expect.toSatisfy((scale) => scale >= 2 ** -6),
    ]);
  });
});
