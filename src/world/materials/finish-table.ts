import { RecordBuffer } from '../../gpu/record-buffer.js';
import { CHANNEL_COUNT, FinishChannel } from '../../materials/finish_maps.gen.js';
import { getOrCreate } from '../../util/maps.js';

/** The runs of finish channels on the GPU. Only a material that has channels takes one. */
export class FinishTable<Owner> {
  readonly records: RecordBuffer<FinishChannel>;
  readonly #numbers = new Map<Owner, number>();
  readonly #free: number[] = [];

  constructor(device: GPUDevice) {
    this.records = new RecordBuffer(device, 'finishes', FinishChannel);
  }

  /** Runs are counted from 1, and 0 is none. */
  numberOf(owner: Owner): number {
    return this.#numbers.get(owner) ?? 0;
  }

  /** With no channels, the owner gives up its run. */
  set(owner: Owner, channels: readonly FinishChannel[]): void {
    if (channels.length > 0) {
      const number = getOrCreate(this.#numbers, owner, () => this.#free.pop() ?? this.#numbers.size + 1);
      channels.forEach((channel, i) => this.records.write((number - 1) * CHANNEL_COUNT + i, channel));
    } else if (this.#numbers.has(owner)) {
      this.#free.push(this.numberOf(owner));
      this.#numbers.delete(owner);
    }
  }
}
