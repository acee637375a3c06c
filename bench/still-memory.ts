// npm run bench -- still-memory VIEW.json [SIDE] [SAMPLES] [OUT.jpg]: the peak memory of one square still.
import { RTGI } from '../src/index.js';
import { createRenderer, deviceOf } from '../src/node/renderer.js';
import { loadView } from '../src/node/view.js';

const PREVIEW_SIDE = 2048;

/** Depth formats count as four bytes, and compressed ones as one. */
function textureBytes({ width, height, depthOrArrayLayers, mipLevelCount, sampleCount, format }: GPUTexture): number {
  const [, channels, bits] = /^([rgba]+)(8|16|32)/.exec(format) ?? [];
  const texelBytes = channels ? (channels.length * Number(bits)) / 8 : /^(bc|etc|astc)/.test(format) ? 1 : 4;
  return width * height * depthOrArrayLayers * sampleCount * texelBytes * (mipLevelCount > 1 ? 4 / 3 : 1);
}

/** Counts every buffer and texture that is made on the device from now on, three's too, until it is destroyed. */
function watchMemory(device: GPUDevice): { now: number; peak: number } {
  const bytes = { now: 0, peak: 0 };
  function counted<Made extends GPUBuffer | GPUTexture>(made: Made, size: number): Made {
    const destroy = made.destroy.bind(made);
    bytes.peak = Math.max(bytes.peak, (bytes.now += size));
    made.destroy = (): undefined => {
      bytes.now -= size;
      size = 0;
      destroy();
    };
    return made;
  }
  const [createBuffer, createTexture] = [device.createBuffer.bind(device), device.createTexture.bind(device)];
  device.createBuffer = (descriptor): GPUBuffer => counted(createBuffer(descriptor), descriptor.size);
  device.createTexture = (descriptor): GPUTexture => {
    const texture = createTexture(descriptor);
    return counted(texture, textureBytes(texture));
  };
  return bytes;
}

const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
const peakResidentBytes = (): number => 1024 * process.resourceUsage().maxRSS;

export async function run([file, side = '8192', samples = '4', preview]: string[]): Promise<void> {
  const { renderer, adapter, dispose } = await createRenderer({ width: 64, height: 64 });
  const gpu = watchMemory(deviceOf(renderer));
  const { scene, camera } = await loadView(file, renderer);
  const gi = new RTGI(renderer, scene, camera);
  await gi.ready;
  const before = { gpu: (gpu.peak = gpu.now), process: peakResidentBytes(), ms: performance.now() };
  console.log(`${adapter}\nwith the scene loaded: GPU ${megabytes(before.gpu)}, process ${megabytes(before.process)}`);
  const report = (stage: string): void =>
    console.log(
      `${stage}, after ${((performance.now() - before.ms) / 1000).toFixed(1)} s: GPU peak +${megabytes(gpu.peak - before.gpu)}, ` +
        `left +${megabytes(gpu.now - before.gpu)}; process peak +${megabytes(peakResidentBytes() - before.process)}`,
    );

  const still = await gi.still({ width: Number(side), height: Number(side), samples: Number(samples) });
  report(`${side} x ${side}, ${samples} samples`);
  const pixels = await still.toPixels();
  report('with toPixels()');
  if (!still.data.every(Number.isFinite)) throw new Error('The still has values that are not finite');
  if (preview) {
    const { default: sharp } = await import('sharp');
    const raw = { width: still.width, height: still.height, channels: 4 } as const;
    await sharp(pixels, { raw }).resize(Math.min(PREVIEW_SIDE, still.width)).toFile(preview);
  }
  gi.dispose();
  await dispose();
}
