import { mix, mrt, output, passTexture, screenUV, uniform, velocity } from 'three/tsl';
import { PassNode, Vector2 } from 'three/webgpu';
import type { Node, NodeBuilder, NodeFrame, Scene, TextureNode, WebGPURenderer } from 'three/webgpu';
import { sameItems } from '../../util/maps.js';
import type { Settings } from '../../engine/index.js';
import { Spatial, Temporal, type Antialiasing, type ViewCamera } from './antialiasing.js';
import { GBufferSource, texelAt } from './gbuffer-nodes.js';
import { SharedTexture } from './shared-texture.js';

export interface BeautyPassHooks {
  antialias(): Settings['antialias'];
  /** False while frames are drawn as three alone would draw them. */
  isLit(): boolean;
  /** Whether the frame that was just lit shows what the last one did. */
  isStill: () => boolean;
  /** Returns true if the last picture is to be shown again, with nothing drawn. */
  tryToRest(): boolean;
  /** Lights the frame, and returns an image to show in place of the scene, if there is one. */
  lightFrame(): GPUTexture | undefined;
  /** Runs `draw`, which draws the scene. */
  aroundDraw(draw: () => void): void;
}

/** three makes a camera's projection anew when it first draws with it, which would undo a jitter or be undone by it. */
const isPrepared = (camera: ViewCamera, renderer: WebGPURenderer): boolean =>
  camera.coordinateSystem === renderer.coordinateSystem && (camera.reversedDepth || !renderer.reversedDepthBuffer);

/** three's beauty pass and anti-aliasing, with our lighting run just ahead of them. */
export class BeautyPass extends PassNode {
  declare scene: Scene;
  declare camera: ViewCamera;
  readonly outputNode: Node<'vec4'>;
  readonly gbuffer: GBufferSource;
  readonly #hooks: BeautyPassHooks;
  readonly #methods: Record<'perspective' | 'orthographic' | 'fxaa', Antialiasing>;
  readonly #drawn: TextureNode;
  readonly #image = new SharedTexture('float');
  readonly #showsImage = uniform(0);
  #last: readonly [method: Antialiasing | undefined, ViewCamera, Scene, isLit: boolean] | undefined;
  #state: 'new' | 'set up' | 'disposed' = 'new';

  constructor(scene: Scene, camera: ViewCamera, hooks: BeautyPassHooks) {
    super(PassNode.COLOR, scene, camera, { samples: 0 });
    this.setMRT(mrt({ output, velocity }));
    this.#hooks = hooks;
    this.#methods = {
      perspective: new Temporal(this, 'perspective', hooks.isStill),
      orthographic: new Temporal(this, 'orthographic', hooks.isStill),
      fxaa: new Spatial(this),
    };
    this.gbuffer = new GBufferSource(this);
    this.#drawn = passTexture(this, this.renderTarget.texture);
    this.outputNode = mix(this.#drawn, texelAt(this.#image.node, screenUV), this.#showsImage);
  }

  override setup(builder: NodeBuilder): ReturnType<PassNode['setup']> {
    const result = super.setup(builder);
    if (this.#state !== 'new') return result;
    this.#state = 'set up';
    for (const method of Object.values(this.#methods)) method.setup(builder);
    return result;
  }

  override updateBefore(frame: NodeFrame): undefined {
    // The application's pipeline may outlive us, and drawing would allocate again.
    if (this.#state === 'disposed') return;
    const { scene, camera } = this;
    const renderer = frame.renderer as WebGPURenderer;
    const method = this.#methodFor(renderer);
    const shown = [method, camera, scene, this.#hooks.isLit()] as const;
    if (!sameItems(this.#last, shown)) this.#last?.[0]?.forget();
    else if (this.#hooks.tryToRest()) return;
    this.#last = shown;

    const drawScene = (): void => {
      const image = this.#hooks.lightFrame();
      this.#image.show(image);
      this.#showsImage.value = Number(image !== undefined);
      if (!image) this.#hooks.aroundDraw(() => super.updateBefore(frame));
    };
    const { x, y } = renderer.getDrawingBufferSize(new Vector2());
    if (!renderer.xr.isPresenting) this.setSize(x, y);
    if (!method) drawScene();
    this.#drawn.value = method?.draw(frame, camera, drawScene) ?? this.renderTarget.texture;
  }

  /** three's own method leaves out the pass's lighting. */
  override compileAsync(renderer: WebGPURenderer): Promise<void> {
    const { lighting } = renderer;
    renderer.lighting = this.lighting ?? lighting;
    const compiled = super.compileAsync(renderer);
    renderer.lighting = lighting;
    return compiled;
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
    for (const owned of [...Object.values(this.#methods), this.#image, this.gbuffer]) owned.dispose();
  }

  #methodFor(renderer: WebGPURenderer): Antialiasing | undefined {
    const asked = this.#hooks.antialias();
    if (!asked || renderer.xr.isPresenting) return undefined;
    if (asked === 'fxaa' || !this.getMRT()) return this.#methods.fxaa;
    if (!isPrepared(this.camera, renderer)) return undefined;
    return 'isOrthographicCamera' in this.camera ? this.#methods.orthographic : this.#methods.perspective;
  }
}
