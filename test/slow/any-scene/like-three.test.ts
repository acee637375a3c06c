// A lone convex thing hides nothing from itself, so with the lighting on it must look as three draws it.
import { readdirSync, readFileSync } from 'node:fs';
import { LightProbeGrid } from 'three/addons/lighting/LightProbeGrid.js';
import { LineGeometry } from 'three/addons/lines/LineGeometry.js';
import { Line2 } from 'three/addons/lines/webgpu/Line2.js';
import { GaussianSplat } from 'three/addons/objects/GaussianSplat.js';
import { GroundedSkybox } from 'three/addons/objects/GroundedSkybox.js';
import { Impostor } from 'three/addons/objects/Impostor.js';
import { LensflareElement, LensflareMesh } from 'three/addons/objects/LensflareMesh.js';
import { MarchingCubes } from 'three/addons/objects/MarchingCubes.js';
import { ShadowMesh } from 'three/addons/objects/ShadowMesh.js';
import { SkyMesh } from 'three/addons/objects/SkyMesh.js';
import { WaterMesh as FlowingWater } from 'three/addons/objects/Water2Mesh.js';
import { WaterMesh } from 'three/addons/objects/WaterMesh.js';
import { createGaussianSplatGeometry } from 'three/addons/utils/GaussianSplatUtils.js';
import { ImpostorAtlas } from 'three/addons/utils/ImpostorAtlas.js';
import * as T from 'three/tsl';
import * as THREE from 'three/webgpu';
import { describe, expect, test } from 'vitest';
import { brightness, imageError } from '../../support/measures.js';
import { cameraAt, environmentOf, matte, metal, placed, sceneOf, textureOf } from '../../support/scenes.js';
import { openStudio } from '../../support/studio.js';

const { light, plain, renderer } = await openStudio(32);
const FEW_PROBES = { probeDensity: 1, probeBudget: 16 };
const camera = () => cameraAt([0, 0, 6], [0, 0, 0], 22);
const flat = (...rgba) => textureOf(2, 2, () => rgba);
const studio = environmentOf(({ x, y }) => [0.6 + 0.4 * x, 0.6 + 0.4 * y, 0.5 - 0.3 * x]);
const sun = () => placed(new THREE.DirectionalLight(0xffffff, 2), [1, 1, 0.5]);
const lights = () => [sun(), new THREE.HemisphereLight(0x8090ff, 0x402010, 1)];
const ball = (material) => new THREE.Mesh(new THREE.SphereGeometry(1, 32, 16), material);

/** The limit is for what three's prefiltered sky gets wrong, and for the noise of 12 frames. */
async function expectLikeThree(scene, limit = 0.05) {
  const truth = await plain(scene, camera());
  const shot = await light(scene, camera(), FEW_PROBES);
  const errors = [];
  shot.gi.addEventListener('error', ({ error }) => errors.push(error.message));
  const image = await shot.frames(12);
  expect(brightness(truth), 'the picture of three').toBeGreaterThan(0.005);
  expect(imageError(image, truth)).toBeLessThan(limit);
  expect([errors, shot.gi.active]).toEqual([[], true]);
}

describe('every class of material', () => {
  /** three's WebGPU renderer has no node form of these. */
  const WEBGL_ONLY = /^(Material|(Raw)?ShaderMaterial|MeshDepthMaterial|MeshDistanceMaterial)$/;
  const classes = Object.keys(THREE).filter((name) => name.endsWith('Material') && !WEBGL_ONLY.test(name));
  const { LineSegments, Points, Sprite, WireframeGeometry, SphereGeometry } = THREE;

  function objectOf(name) {
    const material = new THREE[name]();
    material.color?.setRGB(0.8, 0.4, 0.2);
    if (name.startsWith('Line2')) return wideLine(material);
    if (name.startsWith('Line'))
      return new LineSegments(new WireframeGeometry(new SphereGeometry(1, 6, 4)), material).computeLineDistances();
    if (name.startsWith('Points')) return new Points(new SphereGeometry(), material);
    return name.startsWith('Sprite') ? new Sprite(material) : ball(material);
  }

  function wideLine(material) {
    return new Line2(new LineGeometry().setPositions([-1, -1, 0, 1, 1, 0]), Object.assign(material, { linewidth: 4 }));
  }

  test('is in the table', () => expect(classes.length).toBeGreaterThan(25));

  test.each(classes)('%s', (name) =>
    expectLikeThree(
      Object.assign(sceneOf(objectOf(name), ...lights()), { background: new THREE.Color(0.1, 0.1, 0.1) }),
    ),
  );
});

describe('every property of a material that bears on its light', () => {
  const standard = (more) => new THREE.MeshStandardNodeMaterial({ roughness: 0.7, ...more });
  const physical = (more) => new THREE.MeshPhysicalNodeMaterial({ color: 0xc04020, roughness: 0.5, ...more });
  const green = environmentOf(({ y }) => [0, 1 + 0.5 * y, 0]);
  const lightMap = textureOf(8, 8, (u, v) => [3 * u, 3 * v, 1]);

  test.each(
    Object.entries({
      lightMap: () => standard({ lightMap, lightMapIntensity: 0.7 }),
      lightMapNode: () => standard({ lightMapNode: T.vec3(T.uv(), 2) }),
      aoMap: () => standard({ aoMap: flat(0.3, 0.3, 0.3) }),
      aoMapIntensity: () => standard({ aoMap: flat(0.1, 0.1, 0.1), aoMapIntensity: 0.5 }),
      aoNode: () => standard({ aoNode: T.uv().y }),
      'aoMap with lightMap': () => standard({ aoMap: flat(0.5, 0.5, 0.5), lightMap }),
      envMap: () => standard({ envMap: green }),
      'envMap on a mirror': () => standard({ envMap: green, metalness: 1, roughness: 0.1 }),
      'a low envMapIntensity': () => standard({ envMap: studio, envMapIntensity: 0.2 }),
      'a high envMapIntensity': () => standard({ envMap: studio, envMapIntensity: 3, metalness: 1, roughness: 0.2 }),
      'no envMapIntensity': () => standard({ envMap: studio, envMapIntensity: 0 }),
      envMapRotation: () => standard({ envMap: studio, envMapRotation: new THREE.Euler(0, 0, 2) }),
      envNode: () => standard({ envNode: T.vec3(0.1, 0.2, 1) }),
      emissive: () => standard({ emissive: 0x2040ff, emissiveIntensity: 2, emissiveMap: lightMap }),
      normalMap: () => standard({ normalMap: flat(0.6, 0.4, 1) }),
      flatShading: () => standard({ flatShading: true }),
      metalness: () => standard({ metalness: 1, roughness: 0.3 }),
      wireframe: () => standard({ wireframe: true }),
      opacity: () => standard({ transparent: true, opacity: 0.5, side: THREE.FrontSide }),
      lights: () => Object.assign(standard(), { lights: false }),
      clearcoat: () => physical({ clearcoat: 1, clearcoatRoughness: 0.1 }),
      sheen: () => physical({ sheen: 1, sheenColor: 0x4080ff, sheenRoughness: 0.5 }),
      iridescence: () => physical({ iridescence: 1 }),
      specularColor: () => physical({ specularColor: 0x00ff00, ior: 2 }),
      anisotropy: () => physical({ anisotropy: 0.5 }),
      backdropNode: () => standard({ backdropNode: T.viewportSharedTexture().rgb.oneMinus() }),
      'a Basic lightMap': () => new THREE.MeshBasicMaterial({ lightMap }),
      'a Basic envMap': () => new THREE.MeshBasicMaterial({ envMap: green }),
    }),
  )('%s', (_, material) =>
    expectLikeThree(Object.assign(sceneOf(ball(material()), sun()), { environment: studio }), 0.08),
  );

  test.each(
    Object.entries({
      'a Lambert lightMap': () => new THREE.MeshLambertMaterial({ lightMap }),
      'a Phong envMap': () => new THREE.MeshPhongMaterial({ envMap: green, reflectivity: 0.5 }),
      gradientMap: () => new THREE.MeshToonMaterial({ gradientMap: textureOf(4, 1, (u) => [u, u, u]) }),
      thicknessColorNode: () =>
        Object.assign(new THREE.MeshSSSNodeMaterial(), {
          thicknessColorNode: T.vec3(1, 0, 0),
          thicknessAmbientNode: T.float(2),
        }),
    }),
  )('%s', (_, material) => expectLikeThree(sceneOf(ball(material()), ...lights())));
});

test("a planet's air, which is drawn from behind, neither shades nor lights it", () => {
  const air = new THREE.MeshBasicMaterial({ map: flat(0.2, 0.4, 1, 0.5), transparent: true, side: THREE.BackSide });
  return expectLikeThree(sceneOf(ball(matte()), new THREE.Mesh(new THREE.SphereGeometry(1.1), air), sun()));
});

describe('every way to give a scene its sky', () => {
  const cube = () =>
    new THREE.CubeRenderTarget(16, { type: THREE.HalfFloatType }).fromEquirectangularTexture(renderer, studio).texture;
  const turned = { environmentRotation: new THREE.Euler(0.5, 2, 0), environmentIntensity: 2 };

  test.each(
    Object.entries({
      'a turned environment': () => ({ environment: studio, ...turned }),
      'a texture node': () => ({ environmentNode: T.texture(studio), ...turned }),
      'a prefiltered node': () => ({ environmentNode: T.pmremTexture(studio).mul(T.vec3(1, 0.5, 1)), ...turned }),
      'a cube node': () => ({ environmentNode: T.cubeTexture(cube()).mul(0.5) }),
      'a node of the reflection': () => ({
        environmentNode: T.reflectVector.y
          .mul(0.3)
          .add(0.5)
          .mix(T.vec3(1, 0, 0), T.vec3(0, 1, 1)),
        ...turned,
      }),
      'a constant node': () => ({ environmentNode: T.color(0.2, 0.4, 0.8) }),
    }),
  )('%s', (_, sky) =>
    // A mirror shows the sky as it is. On a rough surface three blurs only what is prefiltered, and rays all of it.
    expectLikeThree(Object.assign(sceneOf(ball(metal())), sky())),
  );

  test('a node of the normal, which three does not blur', () => {
    const environmentNode = T.vec3(T.normalWorld.y.mul(0.2).add(0.5), 0.5, T.normalWorld.x.mul(0.2).add(0.5));
    return expectLikeThree(Object.assign(sceneOf(ball(matte(0.8))), { environmentNode }), 0.06);
  });

  test('a grid of probes, whose light has left the scene', async () => {
    const scene = sceneOf(
      new THREE.Mesh(new THREE.SphereGeometry(9), new THREE.MeshBasicMaterial({ side: THREE.BackSide })),
    );
    const grid = new LightProbeGrid(4, 4, 4, 2, 2, 2);
    grid.bake(renderer, scene, { cubemapSize: 8 });
    await expectLikeThree(scene.clear().add(grid, ball(matte(0.8))));
  });
});

describe("every object among three's add-ons", () => {
  const normals = () => Object.assign(flat(0.5, 0.5, 1), { wrapS: THREE.RepeatWrapping, wrapT: THREE.RepeatWrapping });
  const sheet = () => new THREE.PlaneGeometry(2, 2);
  const OBJECTS = {
    GaussianSplat: () =>
      new GaussianSplat(
        createGaussianSplatGeometry(
          new Float32Array(3),
          Float32Array.of(0.2, 0, 0, 0.2, 0, 0.2),
          Uint8Array.of(255, 128, 0, 255),
        ),
      ),
    GroundedSkybox: () => new GroundedSkybox(studio, 2, 40, 16),
    Impostor: () => new Impostor(new ImpostorAtlas(ball(matte([0.8, 0.4, 0.2])))),
    LensflareMesh: () => {
      const flare = new LensflareMesh();
      flare.addElement(new LensflareElement(flat(1, 0.5, 0.2), 12));
      return flare;
    },
    MarchingCubes: () => {
      const blob = new MarchingCubes(24, matte(0.8), false, false, 5000);
      blob.addBall(0.5, 0.5, 0.5, 8, 12);
      blob.update();
      return blob;
    },
    ShadowMesh: () => {
      const caster = ball(matte());
      caster.updateMatrixWorld();
      const shadow = new ShadowMesh(caster);
      shadow.update(new THREE.Plane(new THREE.Vector3(0, 0, 1), -1.5), new THREE.Vector4(1, 0, 9, 1));
      return new THREE.Group().add(caster, shadow);
    },
    SkyMesh: () => {
      const sky = new SkyMesh();
      sky.scale.setScalar(50);
      sky.sunPosition.value.set(1, 1, 1);
      sky.cloudCoverage.value = 0;
      return sky;
    },
    Water2Mesh: () => new FlowingWater(sheet(), { color: 0x4080ff, normalMap0: normals(), normalMap1: normals() }),
    WaterMesh: () => new WaterMesh(sheet(), { waterNormals: normals() }),
  };

  test('is in the table, but for those that are only for WebGL', () => {
    const folder = 'node_modules/three/examples/jsm/objects/';
    const isForWebGL = (file) =>
      readFileSync(folder + file, 'utf8').includes('only be used with {@link WebGLRenderer}');
    expect(readdirSync(folder).filter((file) => !isForWebGL(file))).toEqual(
      Object.keys(OBJECTS).map((name) => `${name}.js`),
    );
  });

  test.each(Object.entries(OBJECTS))('%s', (_, make) =>
    expectLikeThree(Object.assign(sceneOf(make(), ...lights()), { background: new THREE.Color(0.2, 0.2, 0.2) })),
  );
});
