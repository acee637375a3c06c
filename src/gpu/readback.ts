export function stagingBuffer(device: GPUDevice, bytes: number): GPUBuffer {
  return device.createBuffer({ size: bytes, usage: GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ });
}

/** Waits for what submitted commands copy into a staging buffer, and destroys the buffer. */
export async function readStaged(staging: GPUBuffer): Promise<ArrayBuffer> {
  try {
    await staging.mapAsync(GPUMapMode.READ);
    return staging.getMappedRange().slice(0);
  } finally {
    staging.destroy();
  }
}

/** Copies `bytes` that `copy` encodes into a staging buffer, and waits for them. */
async function read(
  device: GPUDevice,
  bytes: number,
  copy: (encoder: GPUCommandEncoder, staging: GPUBuffer) => void,
): Promise<ArrayBuffer> {
  const staging = stagingBuffer(device, bytes);
  const encoder = device.createCommandEncoder();
  copy(encoder, staging);
  device.queue.submit([encoder.finish()]);
  return readStaged(staging);
}

export function readBuffer(device: GPUDevice, buffer: GPUBuffer, bytes = buffer.size): Promise<ArrayBuffer> {
  return read(device, bytes, (encoder, staging) => encoder.copyBufferToBuffer(buffer, 0, staging, 0, bytes));
}

/** Reads buffers of one size, one after the other, with one wait for all. */
export function readBuffers(device: GPUDevice, buffers: readonly GPUBuffer[]): Promise<ArrayBuffer> {
  return read(device, buffers.length * buffers[0].size, (encoder, staging) =>
    buffers.forEach((buffer, i) => encoder.copyBufferToBuffer(buffer, 0, staging, i * buffer.size, buffer.size)),
  );
}

export function bytesPerTexel(format: GPUTextureFormat): number {
  const [, channels, bits] = /^([rgba]+)(\d+)/.exec(format)!;
  return (channels.length * Number(bits)) / 8;
}

/** The texture's first level, top row first, with no padding between rows. */
export async function readTexture(device: GPUDevice, texture: GPUTexture): Promise<ArrayBuffer> {
  const { width, height } = texture;
  const rowBytes = width * bytesPerTexel(texture.format);
  const bytesPerRow = Math.ceil(rowBytes / 256) * 256;
  const padded = await read(device, bytesPerRow * height, (encoder, buffer) =>
    encoder.copyTextureToBuffer({ texture }, { buffer, bytesPerRow }, [width, height]),
  );
  const rows = new Uint8Array(rowBytes * height);
  for (let y = 0; y < height; y++) rows.set(new Uint8Array(padded, y * bytesPerRow, rowBytes), y * rowBytes);
  return rows.buffer;
}
