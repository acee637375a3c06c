import TRAANode from 'three/addons/tsl/display/TRAANode.js';
import { ivec2, mix, mrt, output, screenUV, uniform, vec2, velocity } from 'three/tsl';
import {
  PassNode,
  type Camera,
  type Lighting,
  type Node,
  type NodeFrame,
  type Scene,
  type TextureNode,
} from 'three/webgpu';
import { SharedTexture } from './shared-texture.js';

/** The node has these, and three's types leave them out. */
type Antialiasing = TRAANode & { clearViewOffset(): void; getTextureNode(): TextureNode };

/** Lights the frame, and returns an image to show in place of the scene, if there is one. */
export type LightFrame = () => GPUTexture | undefined;

/** three's beauty pass and anti-aliasing, with our lighting run just ahead of them. */
export class Picture {
  readonly outputNode: Node<'vec4'>;
  readonly #beauty: PassNode;
  readonly #antialiasing: TRAANode;
  readonly #image = new SharedTexture('float');
  readonly #showsImage = uniform(0);
  readonly #isAntialiased = uniform(0);

  constructor(scene: Scene, camera: Camera, wantsAntialiasing: () => boolean, lightFrame: LightFrame) {
    const beauty = (this.#beauty = new PassNode(PassNode.COLOR, scene, camera, { samples: 0 }));
    beauty.setMRT(mrt({ output, velocity }));
    const color = beauty.getTextureNode();
    const traa = (this.#antialiasing = new TRAANode(
      color,
      beauty.getTextureNode('depth'),
      beauty.getTextureNode('velocity'),
      camera,
    )) as Antialiasing;

    const drawScene = beauty.updateBefore.bind(beauty);
    beauty.updateBefore = (frame: NodeFrame): undefined => {
      this.#isAntialiased.value = Number(wantsAntialiasing());
      if (!wantsAntialiasing()) traa.clearViewOffset();
      const image = lightFrame();
      this.#image.show(image);
      this.#showsImage.value = Number(image !== undefined);
      if (!image) drawScene(frame);
    };
    const resolve = traa.updateBefore.bind(traa);
    traa.updateBefore = (frame: NodeFrame): undefined => {
      if (this.#isAntialiased.value) resolve(frame);
    };

    const image = this.#image.node.load(ivec2(screenUV.mul(vec2(this.#image.node.size(0 as never) as Node<'uvec2'>))));
    const drawn = this.#isAntialiased.greaterThan(0).select(traa.getTextureNode(), color);
    this.outputNode = mix(drawn, image, this.#showsImage);
  }

  set lighting(lighting: Lighting) {
    this.#beauty.lighting = lighting;
  }

  dispose(): void {
    this.#beauty.dispose();
    this.#antialiasing.dispose();
    this.#image.dispose();
  }
}
