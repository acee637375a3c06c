import type { LOD } from 'three/webgpu';
import type { CloudShadow } from '../objects/cloud-shadow.js';
import type { Sectors } from '../objects/sectors.js';
import { ObjectProxy } from './object-proxy.js';
import { listParticles } from './particles/particles.js';

/** The proxy of an object that has work to do in each update, under a static parent too. */
export class WatchedProxy<Type extends ObjectProxy['object']> extends ObjectProxy<Type> {
  override get isWatched(): boolean {
    return true;
  }
}

export class LodProxy extends WatchedProxy<LOD> {
  /** three picks a level only as it draws, and until then all of them are visible. */
  protected override follow(): void {
    if (this.object.autoUpdate) this.object.update(this.context.camera);
  }
}

export class SectorsProxy extends WatchedProxy<Sectors> {
  protected override follow(): void {
    if (this.isDrawn) this.object.update(this.context.camera);
  }
}

export class CloudProxy extends WatchedProxy<CloudShadow> {
  protected override follow(): void {
    if (this.isDrawn) this.context.contents.clouds.push(this.object);
  }
}

/** The proxy of a Sprite or of Points. */
export class ParticlesProxy extends WatchedProxy<ObjectProxy['object']> {
  protected override follow(): void {
    listParticles(this, this.context.contents.particles);
  }
}
