import { Fn, mrt, output, passTexture, uniform, uv, vec3 } from 'three/tsl';
import { NodeUpdateType, PassNode, Vector2, Vector4 } from 'three/webgpu';
import type {
  Material,
  Node,
  NodeBuilder,
  NodeFrame,
  Object3D,
  RenderTarget,
  Scene,
  TextureNode,
  WebGPURenderer,
} from 'three/webgpu';
import { sameItems } from '../../util/maps.js';
import type { Settings, Size } from '../../engine/index.js';
import { deviceOf, prepareCamera, withoutBundles } from '../internals/backend.js';
import { DrawCache, type DrawFunction } from '../internals/draw-cache.js';
import { nothing, withDrawFunction, withOverrides } from '../internals/overrides.js';
import { isCompiling, listPass, type ListedDraw } from '../internals/precompile.js';
import { asPlain, isPlain, withVelocity } from '../internals/stand-ins.js';
import { sparingVertexBuffers, withinVertexBuffers } from '../internals/shader-limits.js';
import { screenVelocity } from '../internals/velocity.js';
import { Spatial, type Antialiasing, type ViewCamera } from './antialiasing.js';
import { GBufferSource, texelAt } from './gbuffer-nodes.js';
import { Presenter } from './presenter.js';
import { SharedTexture } from './shared-texture.js';
import { mirrorShareOf, Temporal } from './taa.js';
import type { TracedLighting } from './traced-lighting.js';
import type { UberPass } from './ubershaders.js';

export interface BeautyPassHooks {
  antialias(): Settings['antialias'];
  /** False while frames are drawn as three alone would draw them. */
  isLit(): boolean;
  /** Whether the frame that was just lit shows what the last one did. */
  isStill: () => boolean;
  /** Returns true if the last picture is to be shown again, with nothing drawn. */
  tryToRest(): boolean;
  /** Lights the frame, and returns an image to lay over the background in place of the scene, if there is one. */
  lightFrame(): GPUTexture | undefined;
  /** Whether a mesh is a part of the sky, which such an image leaves to the raster. */
  isSky(object: Object3D): boolean;
  /** Runs `draw`, which draws the scene. */
  aroundDraw(draw: () => void): void;
  /** Returns what is shown of the anti-aliased picture. It is called once. */
  finish(picture: Node<'vec4'>): Node<'vec4'>;
  /** Runs when the frame's picture is there to be read, be it new or the last one again, `seconds` after that one. */
  afterFrame(seconds: number): void;
}

const WHOLE_CANVAS: { target: RenderTarget | null; share: Size } = { target: null, share: [1, 1] };

/**
 * The premultiplied `image` over `drawn` if `isShown` is 1, or else `drawn`. A mix would let an infinite pixel through.
 * It is a function of its own, since three works out a bare select only where a shader first reads it.
 */
const withImage = Fn(
  ([drawn, image, isShown]: [Node<'vec4'>, Node<'vec4'>, Node<'float'>]) =>
    isShown.equal(1).select(image.a.lessThan(1).select(image.add(drawn.mul(image.a.oneMinus())), image), drawn),
  { drawn: 'vec4', image: 'vec4', isShown: 'float', return: 'vec4' },
);

/** three's beauty pass and anti-aliasing, with our lighting run just ahead of them. */
export class BeautyPass extends PassNode implements UberPass {
  declare scene: Scene;
  declare camera: ViewCamera;
  declare lighting: TracedLighting | null;
  readonly layers = ['opaque', 'glass'] as const;
  readonly readsShadowMaps = true;
  drawObject: DrawFunction | undefined;
  readonly livePass = this;
  readonly outputNode: Node<'vec4'>;
  readonly gbuffer: GBufferSource;
  readonly #renderer: WebGPURenderer;
  readonly #hooks: BeautyPassHooks;
  readonly #methods: { temporal: Temporal; fxaa: Spatial };
  readonly #draws: DrawCache;
  readonly #drawn: TextureNode;
  readonly #image = new SharedTexture('float');
  readonly #showsImage = uniform(0);
  #last: readonly [method: Antialiasing | undefined, ViewCamera, Scene, isLit: boolean] | undefined;
  #presenter: Presenter | undefined;
  /** Where `render` last drew, with the viewport's share of it. For a pipeline of the application's, the whole canvas. */
  #destination = WHOLE_CANVAS;
  /** A pipeline may read the picture in many passes of a frame, and it is drawn once. Each `render` draws it anew. */
  #drawnFrame: number | 'due' | undefined;
  #state: 'new' | 'set up' | 'disposed' = 'new';

  constructor(renderer: WebGPURenderer, scene: Scene, camera: ViewCamera, hooks: BeautyPassHooks) {
    super(PassNode.COLOR, scene, camera, { samples: 0, stencilBuffer: renderer.stencil });
    this.updateBeforeType = NodeUpdateType.RENDER;
    this.#renderer = renderer;
    const motion = Fn(({ material }: NodeBuilder) =>
      isPlain(material) ? vec3(0) : vec3(withinVertexBuffers(screenVelocity()), mirrorShareOf(material!)),
    );
    this.setMRT(mrt({ output, velocity: motion() }));
    this.#hooks = hooks;
    this.#methods = { temporal: new Temporal(this, hooks.isStill), fxaa: new Spatial(this) };
    this.#draws = new DrawCache(renderer, this.renderTarget, {
      ofObject: () => 0,
      ofMaterial: (material) => this.lighting?.inputOf(material) ?? 0,
      isUnchanged: (material) => this.lighting?.isUnchanged(material) ?? false,
      onFailure: (material) => this.lighting?.giveUpOn(material),
    });
    this.gbuffer = new GBufferSource(this);
    this.#drawn = passTexture(this, this.renderTarget.texture);
    this.outputNode = hooks.finish(withImage(this.#drawn, texelAt(this.#image.node, uv()), this.#showsImage));
  }

  /** The picture's size in pixels. */
  get size(): Size {
    const { target, share } = this.#destination;
    const { width, height } = target ?? this.#renderer.getDrawingBufferSize(new Vector2());
    return [Math.max(1, Math.round(width * share[0])), Math.max(1, Math.round(height * share[1]))];
  }

  /** Draws the picture as `renderer.render` would draw the scene. */
  render(): void {
    const renderer = this.#renderer;
    const target = renderer.getRenderTarget() ?? renderer.getOutputRenderTarget();
    const [whole, viewport] = target
      ? [target, target.viewport]
      : [renderer.getSize(new Vector2()), renderer.getViewport(new Vector4())];
    this.#destination = { target, share: [viewport.width / whole.width || 1, viewport.height / whole.height || 1] };
    this.#drawnFrame = 'due';
    this.#present();
  }

  /** three's own pass always takes the canvas's size. */
  override setSize(width: number, height: number): void {
    super.setSize(...(this.#renderer.xr.isPresenting ? ([width, height] as const) : this.size));
  }

  override setup(builder: NodeBuilder): ReturnType<PassNode['setup']> {
    const result = super.setup(builder);
    if (this.#state !== 'new') return result;
    this.#state = 'set up';
    this.#methods.fxaa.setup(builder);
    return result;
  }

  override updateBefore(frame: NodeFrame): undefined {
    // The application's pipeline may outlive us, and drawing would allocate again.
    if (this.#state === 'disposed' || isCompiling(this.#renderer) || this.#drawnFrame === frame.frameId) return;
    if (this.#drawnFrame !== 'due') this.#destination = WHOLE_CANVAS;
    this.#drawnFrame = frame.frameId;
    this.#drawFrame(frame);
    this.#hooks.afterFrame(frame.deltaTime);
  }

  #drawFrame(frame: NodeFrame): void {
    const { scene, camera } = this;
    const renderer = frame.renderer as WebGPURenderer;
    prepareCamera(renderer, camera);
    const method = this.#methodFor(renderer);
    const shown = [method, camera, scene, this.#hooks.isLit()] as const;
    if (!sameItems(this.#last, shown)) this.#last?.[0]?.forget();
    else if (this.#hooks.tryToRest()) return;
    this.#last = shown;

    const drawScene = (): void => {
      // The callback may edit the scene, so it runs ahead of the lighting, and once.
      (scene.onBeforeRender as (...args: unknown[]) => void)(renderer, scene, camera, this.renderTarget);
      const image = this.#hooks.lightFrame();
      this.#image.show(image);
      this.#showsImage.value = Number(image !== undefined);
      const draw = (): void => this.#hooks.aroundDraw(() => this.#withOwnDraws(() => super.updateBefore(frame)));
      withOverrides(scene, { onBeforeRender: nothing }, draw);
    };
    if (!renderer.xr.isPresenting) this.setSize(...this.size);
    if (!method) drawScene();
    this.#drawn.value = method?.draw(frame, camera, drawScene) ?? this.renderTarget.texture;
  }

  override compileAsync(renderer: WebGPURenderer): Promise<void> {
    if (this.#hooks.antialias() === true && this.getMRT() && deviceOf(renderer))
      void this.#methods.temporal.compile(renderer);
    return this.#withOwnDraws(() => this.#compileLit(renderer));
  }

  compileWith(draw: DrawFunction): void {
    const renderer = this.#renderer;
    void withDrawFunction(renderer, draw, () => sparingVertexBuffers(renderer, () => this.#compileLit(renderer)));
  }

  /** Lists the draw that presents the picture, unless a frame has made it. */
  listPresenting(): ListedDraw[] {
    return this.#last ? [] : listPass(this.#renderer, () => this.#present());
  }

  /** See `DrawCache.rehearse`. */
  rehearse(): Generator<void, void> {
    const draw = (): void => void this.#withOwnDraws(() => super.updateBefore({ renderer: this.#renderer } as never));
    return this.#draws.rehearse(() =>
      withOverrides(this.scene, { onBeforeRender: nothing, onAfterRender: nothing }, draw),
    );
  }

  /** For compatibility mode, in which three warns of a second target. Temporal anti-aliasing gives way to FXAA. */
  dropVelocity(): void {
    this.setMRT(null);
    this.renderTarget.dispose();
    this.renderTarget.textures.length = 1;
  }

  override dispose(): void {
    this.#state = 'disposed';
    super.dispose();
    this.#image.show(undefined);
    for (const owned of [...Object.values(this.#methods), this.#image, this.gbuffer, this.#presenter]) owned?.dispose();
  }

  #present(): void {
    (this.#presenter ??= new Presenter(this.outputNode, this.gbuffer.nodes.depth)).draw(this.#renderer, this.scene);
  }

  /** three's own method leaves out the pass's lighting. */
  #compileLit(renderer: WebGPURenderer): Promise<void> {
    return withOverrides(renderer, { lighting: this.lighting ?? renderer.lighting }, () =>
      super.compileAsync(renderer),
    );
  }

  /** Runs `draw` with each material made fit for this pass. */
  #withOwnDraws<Result>(draw: () => Result): Result {
    const renderer = this.#renderer;
    const ownFunction = renderer.getRenderObjectFunction();
    const drawObject: DrawFunction = (object, scene, camera, geometry, material, ...rest) => {
      // three's own mesh for the background is in no scene.
      if (this.#showsImage.value === 1 && object.parent && !this.#hooks.isSky(object)) return;
      this.lighting?.adopt(material);
      const isOwn = renderer.getRenderTarget() === this.renderTarget;
      const drawn = isOwn ? this.#standInFor(material) : material;
      if (ownFunction) Reflect.apply(ownFunction, renderer, [object, scene, camera, geometry, drawn, ...rest]);
      else if (this.drawObject && isOwn && drawn === material && this.#hooks.isLit())
        this.drawObject(object, scene, camera, geometry, material, ...rest);
      else renderer.renderObject(object, scene, camera, geometry, drawn, ...rest);
    };
    // The application's own function must hear of every draw, and three finds no edit to the uniforms of a scene's
    // nodes. So with either, each frame counts as different.
    const isEverNew = Boolean(ownFunction ?? this.scene.fogNode ?? this.scene.environmentNode);
    const shared = [
      this.scene,
      this.camera,
      this.#showsImage.value,
      isEverNew && {},
      ...(this.lighting?.textures ?? []),
    ];
    return this.#draws.run(shared, drawObject, () =>
      withoutBundles(renderer, () => sparingVertexBuffers(renderer, draw)),
    );
  }

  #standInFor(material: Material): Material {
    if (!this.getMRT()) return material;
    return this.lighting?.hasGivenUpOn(material) ? asPlain(material) : withVelocity(material);
  }

  #methodFor(renderer: WebGPURenderer): Antialiasing | undefined {
    const asked = this.#hooks.antialias();
    if (!asked || renderer.xr.isPresenting) return undefined;
    // The temporal method is written in WGSL, which WebGL cannot run.
    if (asked === 'fxaa' || !this.getMRT() || !deviceOf(renderer)) return this.#methods.fxaa;
    // A load's first frame builds enough shaders without that of the anti-aliasing, which has no history yet.
    if (!this.#last && !this.#hooks.isLit()) return undefined;
    return this.#methods.temporal;
  }
}
