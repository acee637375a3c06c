import type { ClippingGroup, Mesh } from 'three/webgpu';
import { MAX_CLIPPING_PLANES, type MaterialHandle } from '../../engine/index.js';
import { DirtyCheck } from '../../util/dirty-check.js';
import { getOrCreate } from '../../util/maps.js';
import { clippingGroupOf, clippingOf } from './clipping.js';
import { addKind, addProperties, describeMaterial } from './describe.js';
import {
  glows,
  hasAnisotropy,
  hasCoatLayer,
  hasHoles,
  hasLightMap,
  hasVolume,
  isAbsent,
  isInk,
  isSeeThrough,
  onlyGlows,
  type AnyMaterial,
} from './kinds.js';
import { cellUsers, secondUvsOf, uvChannelOf } from './uv-sets.js';
import { isOpenSheet } from './mesh-shape.js';
import { environmentOf, skyGainOf, type SceneSky } from './own-sky.js';
import { nameOf, settingsOf, type MaterialSettings } from './settings.js';
import { NO_STYLE, readStyle, showStyle } from './styles.js';
import { hasNodes, NODE_NAMES, type WithNodes } from './tsl/node-names.js';
import { addLook } from './tsl/looks.js';
import type { NodeEvaluator } from './tsl/evaluator.js';
import type { NodeGraph } from './tsl/node-graph.js';
import { NODE_COMPILER, type NodeTools } from './tsl/node-tools.js';

/** A mesh that must be read again when one of its materials becomes another kind of material. */
export interface MaterialWatcher {
  invalidate(): void;
}

/** What all of a scene's materials depend on. */
export interface SceneSetting {
  season: number;
  sky: SceneSky | undefined;
}

/** A material as some traced meshes show it: its clipping and its nodes may differ from one mesh to the next. */
export interface MaterialVariant {
  readonly proxy: MaterialProxy;
  /** One of the meshes that it serves. */
  readonly mesh: Mesh;
  readonly clippingGroup: ClippingGroup | undefined;
  readonly check: DirtyCheck;
  userCount: number;
  handle?: MaterialHandle;
  evaluator?: NodeEvaluator;
}

/** This many meshes get node textures of their own from one material. Further ones share the first's. */
const MAX_TEXTURED_MESHES = 32;

/** The key of the variant for the meshes that glass with a thickness cannot fill. */
const OPEN_SHEETS = {};
/** Hits hold the gain as a half float. */
const MAX_SKY_GAIN = 60000;

/** The one record that is kept for a material of the scene. */
export class MaterialProxy {
  settings: MaterialSettings = {};
  style = NO_STYLE;
  /** See `skyGainOf`. At 0, rays take the mean of its own environment for its light map, unless it has one. */
  skyGain = 1;
  readonly watchers = new Set<MaterialWatcher>();
  readonly #tools: NodeTools;
  /** By the mesh that a variant serves alone, or else by its clipping group, or else by the material. */
  readonly #variants = new Map<object, MaterialVariant>();
  readonly #checks = { properties: new DirtyCheck(), kind: new DirtyCheck(), nodes: new DirtyCheck() };
  readonly #reportFault = (fault: Error): void => this.#tools.engine.warnings.report('setting', fault);
  #graph: NodeGraph | undefined;
  #userCount = 0;
  /** Whether it has had a variant with clipping planes, which may move while the material stays as it is. */
  #isClipped = false;

  constructor(
    readonly material: AnyMaterial,
    tools: NodeTools,
  ) {
    this.#tools = tools;
  }

  get isUsed(): boolean {
    return this.#userCount > 0 || this.watchers.size > 0;
  }

  /** Returns the material as `mesh` shows it. Its handle is kept up to date until it is released. */
  acquire(mesh: Mesh, setting: SceneSetting): MaterialVariant {
    // The first user brings the textures into the dirty check.
    if (this.#userCount++ === 0) this.update(setting);
    const { isPerMesh, bakesMesh } = this.#followGraph(mesh)?.plan ?? {};
    const clippingGroup = clippingGroupOf(mesh);
    this.#isClipped ||= clippingGroup !== undefined;
    const isCrowded = bakesMesh && this.#variants.size >= MAX_TEXTURED_MESHES && !this.#variants.has(mesh);
    const shared = isCrowded
      ? [...this.#variants.values()].find((other) => other.clippingGroup === clippingGroup)
      : undefined;
    const isSheet = hasVolume(this.material) && isOpenSheet(mesh.geometry);
    const key = isPerMesh ? mesh : (clippingGroup ?? (isSheet ? OPEN_SHEETS : this.material));
    const create = (): MaterialVariant => ({ proxy: this, mesh, clippingGroup, check: new DirtyCheck(), userCount: 0 });
    const variant = shared ?? getOrCreate(this.#variants, key, create);
    if (variant.userCount++ === 0) this.#updateVariant(variant, true);
    return variant;
  }

  /** The variant that all meshes share outlasts its users, since drawing its node textures again compiles shaders. */
  release(variant: MaterialVariant): void {
    this.#userCount--;
    if (--variant.userCount > 0) return;
    const key = [variant.mesh, variant.clippingGroup].find((own) => this.#variants.get(own!) === variant);
    if (key && this.#variants.delete(key)) variant.evaluator?.dispose();
  }

  /** Runs the dirty check, and passes an edit on to the engine and to the meshes that it bears on. */
  update({ season, sky }: SceneSetting): void {
    const { material } = this;
    const { properties, kind } = this.#checks;
    const isResettled = properties.addData(material.userData.rtgi).changedSoFar();
    if (isResettled) this.settings = settingsOf(material, this.#reportFault);
    // The textures of a material that no ray meets are left alone: they may have been disposed.
    addProperties(properties, material, this.#userCount > 0 ? this.#tools.textures : undefined);
    this.skyGain = Math.min(MAX_SKY_GAIN, skyGainOf(material, sky)) || Number(hasLightMap(material));
    const isEdited =
      addKind(properties, material)
        .addNumber(this.skyGain)
        .addNumber(this.settings.seasons ? season : 0)
        .changed() || isResettled;
    if (isEdited) this.style = readStyle(material, this.settings, season);
    // Another RTGI may have shown the same material in another season since the last frame.
    if (isEdited || this.style !== NO_STYLE) showStyle(material, this.style);
    const graph = this.#graph;
    if (!isEdited && !graph && !this.#isClipped && !hasNodes(material as WithNodes)) return;
    for (const variant of this.#variants.values()) if (variant.userCount > 0) this.#updateVariant(variant, isEdited);
    if (!isEdited && !graph && !this.#graph) return;

    addKind(kind, material).add(isSeeThrough(material)).add(glows(material)).add(isInk(material));
    kind.add(onlyGlows(material)).add(uvChannelOf(material)).add(secondUvsOf(material));
    kind
      .add(isAbsent(material))
      .add(hasVolume(material))
      .add(hasCoatLayer(material))
      .add(this.#graph?.plan.isPerMesh === true);
    kind.add(hasAnisotropy(material));
    if (kind.changed()) for (const watcher of this.watchers) watcher.invalidate();
  }

  dispose(): void {
    this.#graph?.dispose();
    this.#graph = undefined;
    for (const variant of this.#variants.values()) {
      variant.evaluator?.dispose();
      variant.evaluator = undefined;
    }
  }

  /** Returns the material's node graph, if it has nodes that rays see. `mesh` gives the types of its attributes. */
  #followGraph(mesh: Mesh): NodeGraph | undefined {
    const material = this.material as WithNodes;
    const environment = this.skyGain === 0 ? environmentOf(material) : undefined;
    if (!hasNodes(material) && !environment) {
      if (this.#graph) {
        cellUsers.delete(material);
        this.dispose();
      }
      return undefined;
    }
    const check = this.#checks.nodes;
    for (const name of NODE_NAMES) check.add(material[name]);
    check.add(this.settings.graph).add(material.version).add(material.transparent).add(hasHoles(material));
    if (addLook(check, material).add(environment).changed()) this.dispose();
    // Until the compiler has been downloaded, rays see the plain properties.
    const compiler = this.#tools.engine.downloads.request(NODE_COMPILER);
    return (
      compiler &&
      (this.#graph ??= new compiler.NodeGraph(material, mesh, this.settings.graph, environment, this.#tools))
    );
  }

  #updateVariant(variant: MaterialVariant, isEdited: boolean): void {
    const { engine, textures } = this.#tools;
    const graph = this.#followGraph(variant.mesh);
    if (graph)
      variant.evaluator ??= new NODE_COMPILER.exports!.NodeEvaluator(
        this.material as WithNodes,
        variant.mesh,
        graph.plan,
        this.#tools,
      );
    variant.evaluator?.update(graph?.hitShader);
    const surface = variant.evaluator?.surface;
    const clipping = variant.clippingGroup && clippingOf(variant.clippingGroup);
    if (!variant.check.add(surface).addData(clipping).changed() && !isEdited) return;
    const description = { ...describeMaterial(this, variant.mesh, surface, textures), clipping };
    if (variant.handle) engine.setMaterial(variant.handle, description);
    else variant.handle = engine.addMaterial(description);
    if (!clipping || clipping.union.length + clipping.intersection.length <= MAX_CLIPPING_PLANES) return;
    const message = `Rays heed only ${MAX_CLIPPING_PLANES} of the planes that clip the material ${nameOf(this.material)}`;
    engine.warnings.report('limit', new Error(message));
  }
}
