// Each test names a part of three's private API that we rely on, so that a new release of three fails here first.
import { ClusteredLighting } from 'three/addons/lighting/ClusteredLighting.js';
import { DynamicLighting } from 'three/addons/lighting/DynamicLighting.js';
import { GLTFLoader } from 'three/addons/loaders/GLTFLoader.js';
import {
  attribute,
  Discard,
  float,
  Fn,
  instancedBufferAttribute,
  Loop,
  materialColor,
  mrt,
  output,
  pass,
  reference,
  select,
  texture,
  uniform,
  vec2,
  vec3,
  velocity,
} from 'three/tsl';
import * as THREE from 'three/webgpu';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { box, cameraAt, environmentOf, matte, placed, sceneOf, textureOf } from '../../../test/support/scenes.js';
import { Capture, createRenderer } from '../../node/index.js';
import {
  asInFrame,
  atFarPlane,
  deviceOf,
  gpuTextureOf,
  nodeFrameOf,
  ownInputsOf,
  prepareCamera,
  skippingOpaque,
  shadersUsedBy,
  withoutBundles,
} from './backend.js';
import { batchInstancesOf, batchVersionOf } from './batched-mesh.js';
import { DrawCache } from './draw-cache.js';
import { hasListeners } from './events.js';
import {
  handlesExtension,
  loadNodesWithoutRecursion,
  putFirst,
  replaceBufferLoader,
  replaceImageLoader,
} from './gltf-parser.js';
import {
  alwaysLight,
  environmentIrradianceOf,
  exposeDynamicLights,
  fitClusters,
  lightingContextOf,
  poolTester,
  shadeInto,
  shadowMaskOf,
  wrapDirectLights,
  wrapLights,
} from './lights-node.js';
import { setShaderKey } from './material-key.js';
import { sparingNestedRenders } from './nested-renders.js';
import { addSpareLights } from './spare-lights.js';
import { PooledLightsNode } from './pooled-lights-node.js';
import { withOverrides } from './overrides.js';
import { withVelocity } from './stand-ins.js';
import { compileDraws, listPass, runInSlices } from './precompile.js';
import { runFunction } from './tsl-functions.js';
import { typeOf } from './tsl-nodes.js';
import { lastDrawnMatrix, screenVelocity } from './velocity.js';

const { renderer, dispose } = await createRenderer({ width: 4, height: 4 });
afterAll(dispose);
const camera = cameraAt([0, 0, 3], [0, 0, 0], 10);
const cubeOf = (material = matte(1)) => box([1, 1, 1], [0, 0, 0], material);

async function draw(node) {
  const capture = new Capture(renderer, node);
  await capture.frame();
  const { data } = await capture.read();
  capture.dispose();
  return data[0];
}

test('backend.device, backend.get(texture).texture and _nodes.nodeFrame', () => {
  const map = textureOf(8, 2, () => [1, 1, 1]);
  expect(deviceOf(renderer)).toBeInstanceOf(GPUDevice);
  renderer.initTexture(map);
  expect(gpuTextureOf(renderer, map).width).toBe(8);
  map.dispose();
  expect(gpuTextureOf(renderer, map)).toBeUndefined();
  const { time } = nodeFrameOf(renderer);
  renderer.updateFrame(0.5);
  expect(nodeFrameOf(renderer).time).toBeCloseTo(time + 0.5);
});

test("backend.draw, and a NodeBuilderState's bindings and updateNodes", () => {
  const [own, map] = [uniform(0.5), texture(textureOf(2, 2, () => [1, 1, 1]))];
  const material = new THREE.MeshBasicNodeMaterial({ colorNode: Fn(() => map.mul(own, materialColor))() });
  const inputs = ownInputsOf(shadersUsedBy(renderer, () => renderer.render(sceneOf(cubeOf(material)), camera)));
  expect(inputs).toContain(own);
  expect(inputs.map(({ value }) => value)).toContain(map.value);
  expect(inputs.map(({ value }) => value)).not.toContain(material.color);
  expect(renderer.backend.draw).toBe(Object.getPrototypeOf(renderer.backend).draw);
});

test("_currentRenderContext, and the backend's currentPass for it", async () => {
  const [behind, inFront] = [0.25, 1].map((level) =>
    cubeOf(new THREE.MeshBasicMaterial({ color: new THREE.Color().setScalar(level) })),
  );
  inFront.translateZ(1).renderOrder = 1;
  renderer.setRenderObjectFunction((object, ...rest) =>
    object === inFront
      ? atFarPlane(renderer, () => renderer.renderObject(object, ...rest))
      : renderer.renderObject(object, ...rest),
  );
  const shown = [await draw(pass(sceneOf(behind, inFront), camera)), await draw(pass(sceneOf(inFront), camera))];
  renderer.setRenderObjectFunction(null);
  expect(shown).toEqual([0.25, 1]);
});

test("a BatchedMesh's _instanceInfo, _matricesTexture and _colorsTexture", () => {
  const mesh = new THREE.BatchedMesh(3, 100, 100);
  const geometry = mesh.addGeometry(new THREE.BoxGeometry());
  const ids = [0, 1, 2].map(() => mesh.addInstance(geometry));
  mesh.deleteInstance(ids[0]).setVisibleAt(ids[1], false);
  expect(batchInstancesOf(mesh)).toMatchObject([
    { active: false },
    { visible: false },
    { active: true, visible: true, geometryIndex: geometry },
  ]);
  const versions = [
    () => {},
    () => mesh.setMatrixAt(2, new THREE.Matrix4()),
    () => mesh.setColorAt(2, new THREE.Color()),
  ].map((edit) => (edit(), batchVersionOf(mesh)));
  expect(new Set(versions).size).toBe(3);
});

test("an EventDispatcher's _listeners", () => {
  const [dispatcher, listener] = [new THREE.EventDispatcher(), () => {}];
  const answers = [hasListeners(dispatcher, 'error')];
  for (const method of ['addEventListener', 'removeEventListener']) {
    dispatcher[method]('error', listener);
    answers.push(hasListeners(dispatcher, 'error'));
  }
  expect(answers).toEqual([false, true, false]);
});

test("the order of GLTFParser.plugins decides a material's type", async () => {
  const json = { asset: { version: '2.0' }, materials: [{ extensions: { KHR_materials_clearcoat: {} } }] };
  const plugin = { name: 'ours', getMaterialType: () => THREE.MeshToonMaterial };
  const { parser } = await new GLTFLoader().register(() => plugin).parseAsync(JSON.stringify(json), '');
  putFirst(parser, plugin);
  expect(Object.keys(parser.plugins)[0]).toBe('ours');
  expect(parser._invokeOne((other) => other.getMaterialType?.(0))).toBe(THREE.MeshToonMaterial);
});

test("GLTFParser's loadBuffer, loadImageSource, loadNode and extensions", async () => {
  const DEPTH = 5000;
  const json = {
    asset: { version: '2.0' },
    buffers: [{ uri: 'never-read.bin', byteLength: 4 }],
    bufferViews: [{ buffer: 0, byteOffset: 1, byteLength: 2 }],
    images: [{ uri: 'never-read.png' }],
    textures: [{ source: 0 }],
    nodes: Array.from({ length: DEPTH }, (_, i) => (i < DEPTH - 1 ? { children: [i + 1] } : {})),
  };
  const { parser } = await new GLTFLoader().parseAsync(JSON.stringify(json), '');
  const image = new THREE.DataTexture();
  replaceBufferLoader(parser, async () => Uint8Array.of(5, 6, 7, 8).buffer);
  replaceImageLoader(parser, async () => image);
  loadNodesWithoutRecursion(parser);
  expect([...new Uint8Array(await parser.getDependency('bufferView', 0))]).toEqual([6, 7]);
  expect(await parser.getDependency('texture', 0)).toBe(image);
  expect((await parser.getDependency('node', 0)).children).toHaveLength(1);
  expect(['KHR_materials_sheen', 'EXT_unknown'].map((name) => handlesExtension(parser, name))).toEqual([true, false]);
});

test("LightsNode's getBuiltinLights, and its setupDirectLight with directPointLight inside a loop", async () => {
  let count = 1;
  const sun = placed(new THREE.DirectionalLight(0xffffff, 100), [0, 0, 1]);
  const light = { color: vec3(Math.PI), lightVector: vec3(0, 0, 2), cutoffDistance: float(0), decayExponent: float(2) };
  class Pool extends PooledLightsNode {
    unrolledLights() {
      return [];
    }
    poolKeys() {
      return [count];
    }
    shadePool(shade) {
      Fn(() => void Loop(count, () => shade(light, sun)), 'void')();
    }
  }
  const lighting = Object.assign(new THREE.Lighting(), { createNode: () => new Pool() });
  const scenePass = Object.assign(pass(sceneOf(cubeOf(new THREE.MeshLambertMaterial()), sun), camera), { lighting });
  expect(await draw(scenePass)).toBeCloseTo(0.25, 2);
  count = 3;
  renderer.updateFrame();
  expect(await draw(scenePass)).toBeCloseTo(0.75, 2);
});

test("LightsNode's setupLights, setupDirectLight, hasLights and customCacheKey, and the lighting context", async () => {
  class Hooked extends THREE.Lighting {
    createNode(lights) {
      const node = super.createNode(lights);
      alwaysLight(node);
      wrapLights(node, (builder, setUp) => {
        setUp();
        lightingContextOf(builder).irradiance.assign(vec3(Math.PI / 4));
      });
      wrapDirectLights(node, (builder, light, data, shade) => {
        const lobes = { directDiffuse: vec3(0).toVar(), directSpecular: vec3(0).toVar() };
        shadeInto(builder, lobes, () => shade(data));
        lightingContextOf(builder).reflectedLight.directDiffuse.addAssign(
          lobes.directDiffuse.mul(light.userData.share),
        );
      });
      return node;
    }
  }
  const shade = (...lights) =>
    draw(
      Object.assign(pass(sceneOf(cubeOf(new THREE.MeshLambertMaterial()), ...lights), camera), {
        lighting: new Hooked(),
      }),
    );
  const sun = Object.assign(placed(new THREE.DirectionalLight(0xffffff, Math.PI), [0, 0, 1]), {
    userData: { share: 0.5 },
  });
  expect([await shade(), await shade(sun)]).toEqual([expect.closeTo(0.25, 2), expect.closeTo(0.75, 2)]);
});

test("the lighting context's materialLightings, and ShadowMaskModel's shadowNode", async () => {
  class Hooked extends THREE.Lighting {
    createNode(lights) {
      const node = super.createNode(lights);
      wrapLights(node, (builder, setUp) => {
        const environment = environmentIrradianceOf(builder);
        setUp();
        if (builder.material.isShadowMaterial) shadowMaskOf(builder).mulAssign(0.25);
        else lightingContextOf(builder).irradiance.subAssign(environment.mul(0.5));
      });
      return node;
    }
  }
  const shade = (material) => {
    const scene = sceneOf(cubeOf(material), new THREE.AmbientLight(0xffffff, Math.PI / 4));
    scene.environment = environmentOf(() => [1, 1, 1]);
    return draw(Object.assign(pass(scene, camera), { lighting: new Hooked() }));
  };
  expect(await shade(matte(1))).toBeCloseTo(0.75, 1);
  expect(await shade(new THREE.ShadowMaterial({ color: 0xffffff }))).toBeCloseTo(0.75, 2);
});

test("DynamicLightsNode's getBuiltinLights and _lights", () => {
  const [sun, lamp, node] = [new THREE.DirectionalLight(), new THREE.PointLight(), new DynamicLighting().createNode()];
  exposeDynamicLights(node);
  node.setLights([lamp, sun]);
  expect([node.getLights(), node.getBuiltinLights()]).toEqual([[lamp, sun], [sun]]);
});

test("the backend's beginBundle and compatibilityMode", async () => {
  const begin = vi.spyOn(renderer.backend, 'beginBundle');
  const scene = () => sceneOf(new THREE.BundleGroup().add(cubeOf(new THREE.MeshBasicMaterial())));
  withoutBundles(renderer, () => renderer.render(scene(), camera));
  expect(begin).not.toHaveBeenCalled();
  renderer.render(scene(), camera);
  expect(begin).toHaveBeenCalledOnce();
  begin.mockRestore();
  expect(renderer.backend.compatibilityMode).toBe(false);
});

test("a NodeBuilder's nodes and needsPreviousData, and the renderer's debug.onNodeBuilderCreated", () => {
  const builders = [];
  const map = texture(textureOf(1, 1, () => [1, 1, 1]));
  withOverrides(renderer.debug, { onNodeBuilderCreated: (builder) => builders.push(builder) }, () =>
    renderer.render(sceneOf(cubeOf(new THREE.MeshBasicNodeMaterial({ colorNode: map }))), camera),
  );
  expect([builders[0].nodes.has(map), builders[0].needsPreviousData()]).toEqual([true, false]);
});

test("a fragmentNode goes through the material's setupOutput", async () => {
  const material = Object.assign(new THREE.NodeMaterial(), { fragmentNode: vec3(0.5) });
  const drawn = pass(sceneOf(cubeOf(withVelocity(material))), camera).setMRT(mrt({ output, velocity }));
  drawn.getTextureNode('velocity');
  expect(await draw(drawn)).toBeCloseTo(0.5, 2);
});

test("the velocity node's matrices, and the name of the background's mesh", async () => {
  const cube = cubeOf();
  const scene = Object.assign(sceneOf(cube), { background: environmentOf(() => [1, 1, 1]) });
  const names = new Set();
  renderer.setRenderObjectFunction(
    (object, ...rest) => (names.add(object.name), renderer.renderObject(object, ...rest)),
  );
  onTestFinished(() => renderer.setRenderObjectFunction(null));
  cube.position.x = 0.125;
  const drawn = pass(scene, camera).setMRT(mrt({ output, velocity: screenVelocity() }));
  expect(await draw(drawn.getTextureNode('velocity'))).toBe(0);
  expect(lastDrawnMatrix().elements[12]).toBe(0.125);
  expect(names).toContain('Background.mesh');
});

test("ClusteredLightsNode's getBuiltinLights and updateSize", () => {
  const lights = [new THREE.PointLight(0xffffff, 1, 2), new THREE.DirectionalLight()];
  expect(lights.map(poolTester(new ClusteredLighting()))).toEqual([true, false]);
  expect(lights.map(poolTester(new THREE.Lighting()))).toEqual([false, false]);
  const node = new ClusteredLighting().createNode();
  const updateSize = vi.spyOn(node, 'updateSize').mockImplementation(() => {});
  fitClusters(node);
  expect(updateSize).toHaveBeenCalledOnce();
});

test("a material's own properties are a part of its shader's cache key", () => {
  const materials = [matte(), matte(), matte()];
  setShaderKey(materials[2], 'translucency');
  const scene = sceneOf(...materials.map(cubeOf));
  const shadersOf = (count) => {
    scene.children.forEach((mesh, i) => (mesh.visible = i < count));
    return shadersUsedBy(renderer, () => renderer.render(scene, camera)).length;
  };
  expect(shadersOf(3) - shadersOf(2)).toBe(1);
  expect(shadersOf(2)).toBe(shadersOf(1));
});

test('a render inside another goes through renderer.render', () => {
  const [mesh, inner, seen] = [cubeOf(), sceneOf(), []];
  mesh.onBeforeRender = () => renderer.render(inner, camera);
  inner.onBeforeRender = () => seen.push(renderer.transparent);
  const target = new THREE.RenderTarget(4, 4);
  renderer.setRenderTarget(target);
  sparingNestedRenders(renderer, () => {
    renderer.transparent = false;
    renderer.render(sceneOf(mesh), camera);
    seen.push(renderer.transparent);
    renderer.transparent = true;
  });
  renderer.setRenderTarget(null);
  expect(seen).toEqual([true, false]);
});

test("compileAsync's _createObjectPipeline, _compilationPromises, _beginPreCompile and _finishPreCompile", async () => {
  const built = [];
  const noting = (name) =>
    new THREE.MeshBasicNodeMaterial({
      name,
      colorNode: Fn((builder) => (built.push([name, builder.renderer.lighting]), vec3(built.length)))(),
    });
  const [ours, theirs] = [new THREE.Lighting(), renderer.lighting];
  const target = new THREE.RenderTarget(4, 4);
  const passOf = (scene) => () => {
    renderer.lighting = ours;
    renderer.setRenderTarget(target);
    renderer.setRenderObjectFunction((...args) => args[4].name !== 'skipped' && renderer.renderObject(...args));
    renderer.render(scene, camera);
    renderer.setRenderObjectFunction(null);
    renderer.setRenderTarget(null);
    renderer.lighting = theirs;
  };
  const scene = sceneOf(...['a', 'skipped', 'b', 'c'].map((name) => cubeOf(noting(name))));
  await runInSlices(compileDraws(renderer, listPass(renderer, passOf(scene))), new AbortController().signal);
  expect(built).toEqual(['a', 'b', 'c'].map((name) => [name, ours]));
  expect([renderer.lighting === theirs, Object.hasOwn(renderer, '_beginPreCompile')]).toEqual([true, false]);
});

test('_callDepth, by which three keeps the objects of nested renders apart', () => {
  const scene = sceneOf(cubeOf());
  const contexts = [];
  scene.children[0].onBeforeRender = () => contexts.push(renderer._currentRenderContext);
  const outer = sceneOf(cubeOf());
  const target = new THREE.RenderTarget(4, 4);
  const draw = () => {
    const before = renderer.getRenderTarget();
    renderer.setRenderTarget(target);
    renderer.render(scene, camera);
    renderer.setRenderTarget(before);
  };
  outer.children[0].onBeforeRender = draw;
  renderer.setRenderTarget(new THREE.RenderTarget(4, 4));
  renderer.render(outer, camera);
  renderer.setRenderTarget(null);
  asInFrame(renderer, draw);
  draw();
  expect(contexts.map((context) => context === contexts[0])).toEqual([true, true, false]);
});

test("a light's _lightNode, and the list of lights that Lighting puts back after a render", () => {
  const scene = sceneOf(cubeOf());
  const node = renderer.lighting.getNode(scene);
  addSpareLights(node, () => [0, 0, 0]);
  const lights = [
    new THREE.PointLight(),
    new THREE.SpotLight(),
    new THREE.IESSpotLight(),
    new THREE.DirectionalLight(),
  ];
  renderer.setRenderTarget(new THREE.RenderTarget(4, 4));
  renderer.render(scene, camera);
  renderer.render(scene.add(...lights), camera);
  renderer.setRenderTarget(null);
  expect(node.getBuiltinLights()).toEqual(lights.slice(2));
});

test("_nodes.needsRefresh, _currentRenderContext, a render object's getters and the backend's records of a draw", () => {
  const target = new THREE.RenderTarget(4, 4);
  const cache = new DrawCache(renderer, target, { ofObject: () => 0, ofMaterial: () => 0, onFailure: () => {} });
  const first = cubeOf();
  const scene = sceneOf(first, first.clone(), cubeOf(first.material));
  const draw = vi.fn((...args) => renderer.renderObject(...args));
  const backendDraw = vi.spyOn(renderer.backend, 'draw');
  renderer.setRenderTarget(target);
  for (let frame = 0; frame < 5; frame++) {
    for (const spy of [draw, backendDraw]) spy.mockClear();
    renderer.updateFrame(1 / 60);
    renderer.info.reset();
    cache.run([], draw, () => renderer.render(scene, camera));
  }
  expect([draw.mock.calls.length, backendDraw.mock.calls.length, renderer.info.render.triangles]).toEqual([1, 1, 36]);
  expect(cache.foundUnchanged(first.material)).toBe(true);

  (scene.children[2] as THREE.Mesh).geometry.setDrawRange(0, 6);
  renderer.info.reset();
  cache.run([], draw, () => renderer.render(scene, camera));
  expect(renderer.info.render.triangles).toBe(26);
  first.material.color.set(0x123456);
  cache.run([], draw, () => renderer.render(scene, camera));
  expect(cache.foundUnchanged(first.material)).toBe(false);
  renderer.setRenderTarget(null);
  backendDraw.mockRestore();
  target.dispose();
});

test("a pass's renderBundles and currentSets, and createBundleEncoder", async () => {
  const target = new THREE.RenderTarget(4, 4, { type: THREE.FloatType });
  const cache = new DrawCache(renderer, target, {
    ofObject: () => 0,
    ofMaterial: () => 0,
    isDrawnAsIs: () => true,
    onFailure: () => {},
  });
  // They lie in one place, so the last to be drawn shows. The third moves, and so is drawn between bundles.
  const cubes = [0.125, 0.25, 0.5, 1].map((red, renderOrder) =>
    Object.assign(
      cubeOf(new THREE.MeshBasicMaterial({ color: new THREE.Color(red, 0, 0), depthTest: false }) as never),
      { renderOrder },
    ),
  );
  const scene = sceneOf(...cubes);
  const executed = vi.spyOn(GPURenderPassEncoder.prototype, 'executeBundles');
  async function shown(frames: number) {
    renderer.setRenderTarget(target);
    for (let frame = 0; frame < frames; frame++) {
      executed.mockClear();
      renderer.updateFrame(1 / 60);
      cubes[2].rotateZ(0.001);
      cache.run([], renderer.renderObject.bind(renderer), () => renderer.render(scene, camera));
    }
    renderer.setRenderTarget(null);
    return [(await renderer.readRenderTargetPixelsAsync(target, 1, 1, 1, 1))[0], executed.mock.calls.length];
  }
  expect(await shown(14)).toEqual([1, 2]);
  cubes[3].visible = false;
  expect(await shown(1)).toEqual([0.5, 1]);
  cubes[1].renderOrder = 9;
  expect(await shown(1)).toEqual([0.25, 1]);
  executed.mockRestore();
  target.dispose();
});

test("a NodeBuilder's stages, _nodes._createNodeBuilder, and a ReferenceNode's updateValue", () => {
  const target = new THREE.RenderTarget(4, 4);
  const sceneWith = (filter: THREE.MagnificationTextureFilter) => {
    const settings = { magFilter: filter, minFilter: filter, needsUpdate: true };
    const map = Object.assign(new THREE.DataTexture(new Uint8Array(4)), settings);
    return sceneOf(cubeOf(matte(1, { map })), new THREE.PointLight());
  };
  const passOf = (scene: THREE.Scene) => () =>
    withOverrides(renderer, { _renderTarget: target }, () => renderer.render(scene, camera));
  const builders = [];
  renderer.debug.onNodeBuilderCreated = (builder) => void builders.push(builder);
  onTestFinished(() => void (renderer.debug.onNodeBuilderCreated = null));
  // In each pause a frame draws a map that is read with no sampler.
  const other = sceneWith(THREE.NearestFilter);
  for (const _ of compileDraws(renderer, listPass(renderer, passOf(sceneWith(THREE.LinearFilter))))) {
    (other.children[0] as THREE.Mesh<never, THREE.MeshStandardMaterial>).material.color.r *= 0.9;
    passOf(other)();
  }
  passOf(sceneWith(THREE.LinearFilter))();
  const [, inStages, atOnce] = builders.map(({ vertexShader, fragmentShader }) => [vertexShader, fragmentShader]);
  expect([builders.length, inStages]).toEqual([3, atOnce]);
  target.dispose();
});

test("the drawingPipeline's isCulled", () => {
  const cube = cubeOf();
  const culled = vi.spyOn(cube.geometry, 'computeBoundingSphere');
  const render = () => renderer.render(sceneOf(cube), camera);
  withOverrides(renderer, { opaque: false }, () => skippingOpaque(renderer, (object) => object === cube, render));
  expect(culled).not.toHaveBeenCalled();
  skippingOpaque(renderer, () => true, render);
  expect(culled).toHaveBeenCalled();
});

test('_updateCamera', () => {
  const fresh = new THREE.PerspectiveCamera(50, 1, 1, 2);
  prepareCamera(renderer, fresh);
  expect(new THREE.Vector3(0, 0, -1).project(fresh).z).toBeCloseTo(0);
});

test("the fields of TSL's nodes, and the stack that a function's statements go to", () => {
  const bare = (node) => (typeOf(node) === 'VarNode' ? bare(node.node) : node);
  const [a, b] = [uniform(1), uniform(2)];
  expect(bare(a.add(b))).toMatchObject({ op: '+', aNode: a, bNode: b });
  expect(bare(a.mix(b, a))).toMatchObject({ method: 'mix', cNode: a });
  expect(bare(select(a, b, a))).toMatchObject({ condNode: a, ifNode: b, elseNode: a });
  expect(bare(vec2(a, b)).nodes).toEqual([a, b]);
  expect(bare(float(3))).toMatchObject({ isConstNode: true, value: 3 });
  expect(materialColor.scope).toBe('color');
  expect(attribute('tint').getAttributeName()).toBe('tint');
  expect(reference('x', 'float', { x: 4 }).getValueFromReference({ x: 5 })).toBe(5);
  const each = new THREE.InstancedBufferAttribute(new Float32Array(3), 3);
  expect(bare(instancedBufferAttribute(each)).attribute).toBe(each);

  const call = bare(Fn(({ x }) => x.toVar().addAssign(b))({ x: a }));
  const { statements, result } = runFunction(call.shaderNode.jsFunc, call.rawInputs, {});
  expect(statements.map(typeOf)).toContain('AssignNode');
  expect(result.node).toBe(a);
  expect(runFunction(() => void Discard(), [], {}).statements.map((node) => bare(node).snippet)).toContain('discard');
});
