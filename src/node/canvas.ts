/** As much of a canvas and its WebGPU context as three uses. What is drawn to it goes to a texture. */
export class HeadlessCanvas {
  width = 1;
  height = 1;
  readonly style = {};
  #configuration: GPUCanvasConfiguration | undefined;
  #texture: GPUTexture | undefined;

  getContext(): this {
    return this;
  }

  configure(configuration: GPUCanvasConfiguration): void {
    this.#configuration = configuration;
  }

  getCurrentTexture(): GPUTexture {
    if (this.#texture?.width === this.width && this.#texture.height === this.height) return this.#texture;
    const { device, format, usage = GPUTextureUsage.RENDER_ATTACHMENT } = this.#configuration!;
    this.#texture?.destroy();
    return (this.#texture = device.createTexture({ label: 'canvas', size: [this.width, this.height], format, usage }));
  }
}
