// Paths show surfaces. The background, lines, points, sprites and the like are drawn by three, and laid round them.
import { uniform, uv, vec4, viewZToLogarithmicDepth, uintBitsToFloat, min, float } from 'three/tsl';
import { HalfFloatType, Matrix4, NoBlending, NodeMaterial, QuadMesh, RenderTarget, Vector3 } from 'three/webgpu';
import type { Material, Node, Object3D, Scene, WebGPURenderer } from 'three/webgpu';
import type { Round, Size, StillEngine } from '../../engine/index.js';
import { gpuTextureOf, withoutBundles } from '../internals/backend.js';
import type { DrawFunction } from '../internals/draw-cache.js';
import { asPrepared, nothing, withOverrides } from '../internals/overrides.js';
import { catchesShadows, isSeeThrough, takesLight } from '../materials/kinds.js';
import type { ViewCamera } from '../raster/antialiasing.js';
import { texelAt } from '../raster/gbuffer-nodes.js';
import { SharedTexture } from '../raster/shared-texture.js';
import { FlatBackground } from './flat-background.js';

/** Surfaces hide the overlay from this much farther away than they are, so that a line on a surface shows. */
const DEPTH_BIAS = 1.001;
const NO_SURFACE = 1e30;

const isLitMesh = (object: Object3D, material: Material): boolean =>
  'isMesh' in object && (takesLight(material) || catchesShadows(material));

/** Whether the G-buffer lacks it, and it can lie over a surface. */
function isOverlay(object: Object3D, material: Material): boolean {
  if (isLitMesh(object, material)) return false;
  if (!('isMesh' in object) || isSeeThrough(material)) return true;
  // An opaque mesh that keeps out of the depth buffer is a backdrop, unless it is drawn late.
  if (!(material.depthWrite && material.depthTest)) return object.renderOrder > 0;
  return Boolean((material as Partial<NodeMaterial>).fragmentNode);
}

export class UntracedPass {
  readonly flatBackground: FlatBackground;
  readonly #renderer: WebGPURenderer;
  readonly #isSky: (object: Object3D) => boolean;
  readonly #backdrop = new RenderTarget(1, 1, { type: HalfFloatType });
  readonly #overlay = new RenderTarget(1, 1, { type: HalfFloatType });
  readonly #geometries = [new SharedTexture('uint'), new SharedTexture('uint')];
  readonly #clip_from_view = uniform(new Matrix4());
  /** The near and far planes, and how far behind three's camera the engine's stands. */
  readonly #range = uniform(new Vector3());
  /** Clears the overlay, and gives it the depth of the G-buffer's surfaces. */
  readonly #occluder: QuadMesh;

  constructor(renderer: WebGPURenderer, isSky: (object: Object3D) => boolean) {
    const [opaque, glass] = this.#geometries.map(({ node }) => {
      const depth = uintBitsToFloat((texelAt(node, uv()) as unknown as Node<'uvec4'>).x) as unknown as Node<'float'>;
      return depth.greaterThan(0).select(depth, float(NO_SURFACE));
    });
    const { x: near, y: far, z: setback } = this.#range;
    const viewZ = min(min(opaque, glass).mul(DEPTH_BIAS).sub(setback), far).negate();
    const clip = this.#clip_from_view.mul(vec4(0, 0, viewZ, 1));
    const logarithmic = viewZToLogarithmicDepth(viewZ, near, far) as Node<'float'>;
    const isPerspective = clip.w.notEqual(1);
    const linear = clip.z.div(clip.w);
    const depthNode = (renderer.logarithmicDepthBuffer ? isPerspective.select(logarithmic, linear) : linear).clamp();
    const settings = { fragmentNode: vec4(0), depthNode, blending: NoBlending, fog: false };
    this.#renderer = renderer;
    this.#isSky = isSky;
    this.flatBackground = new FlatBackground(renderer);
    this.#occluder = new QuadMesh(Object.assign(new NodeMaterial(), settings));
    this.#backdrop.stencilBuffer = this.#overlay.stencilBuffer = renderer.stencil;
  }

  /** Draws what belongs with the engine's last G-buffer. A transparent still has nothing behind its overlay. */
  render(
    scene: Scene,
    camera: ViewCamera,
    frame: StillEngine['frame'],
    { size, part }: Pick<Round, 'size' | 'part'>,
    isTransparent: boolean,
  ): Pick<Round, 'backdrop' | 'overlay' | 'hasCatchers'> {
    const renderer = this.#renderer;
    const found = { overlay: false, hasCatchers: false };
    const target = renderer.getRenderTarget();
    const clears = { autoClear: true, autoClearColor: true, autoClearDepth: true, autoClearStencil: true };
    const belongsOver = (object: Object3D, material: Material): boolean =>
      isOverlay(object, material) && !this.#isSky(object);
    const draw = (into: RenderTarget, belongs: typeof belongsOver): void =>
      this.#draw(scene, camera, into, (object, material) => {
        found.hasCatchers ||= catchesShadows(material);
        found.overlay ||= belongsOver(object, material);
        return belongs(object, material);
      });
    try {
      return withOverrides(renderer, clears, () => {
        if (!isTransparent) {
          this.#bind(this.#backdrop, size);
          this.flatBackground.under(scene, part, () =>
            draw(this.#backdrop, (object, material) => !isLitMesh(object, material) || this.#isSky(object)),
          );
        }
        if (isTransparent || found.overlay) {
          this.#bind(this.#overlay, size);
          this.#drawOccluder(camera, frame);
          withOverrides(renderer, { autoClearColor: false, autoClearDepth: false }, () =>
            draw(this.#overlay, belongsOver),
          );
        }
        const overlay = found.overlay ? gpuTextureOf(renderer, this.#overlay.texture) : undefined;
        const backdrop = isTransparent ? overlay : gpuTextureOf(renderer, this.#backdrop.texture);
        return { backdrop, overlay, hasCatchers: found.hasCatchers };
      });
    } finally {
      renderer.setRenderTarget(target);
    }
  }

  dispose(): void {
    for (const owned of [this.#backdrop, this.#overlay, ...this.#geometries, this.#occluder.material as Material])
      owned.dispose();
    this.flatBackground.dispose();
  }

  #bind(target: RenderTarget, size: Size): void {
    target.setSize(...size);
    this.#renderer.setRenderTarget(target);
  }

  #drawOccluder(camera: ViewCamera, { opaque, glass, camera: { world_from_view } }: StillEngine['frame']): void {
    const setback = new Vector3().fromArray(world_from_view, 12).distanceTo(camera.position);
    for (const [i, layer] of [opaque, glass].entries()) this.#geometries[i].show(layer?.gbufferGeometry);
    this.#clip_from_view.value.copy(camera.projectionMatrix);
    this.#range.value.set(camera.near, camera.far, setback);
    this.#occluder.render(this.#renderer);
  }

  #draw(
    scene: Scene,
    camera: ViewCamera,
    target: RenderTarget,
    belongs: (object: Object3D, material: Material) => boolean,
  ): void {
    const renderer = this.#renderer;
    const ownFunction = renderer.getRenderObjectFunction();
    const drawObject: DrawFunction = (object, drawnScene, drawnCamera, geometry, material, ...rest) => {
      // A render that a material starts, as a reflector does, is drawn whole.
      if (renderer.getRenderTarget() !== target || belongs(object, material))
        renderer.renderObject(object, drawnScene, drawnCamera, geometry, material, ...rest);
    };
    const render = (): void => asPrepared(scene, () => renderer.render(scene, camera));
    renderer.setRenderObjectFunction(drawObject as typeof ownFunction);
    try {
      withOverrides(scene, { onAfterRender: nothing }, () => withoutBundles(renderer, render));
    } finally {
      renderer.setRenderObjectFunction(ownFunction);
    }
  }
}
