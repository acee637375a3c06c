import { Color, Vector3, type Fog, type FogExp2, type HemisphereLight, type Light, type Scene } from 'three/webgpu';
import { uniformSky } from '../../../engine/index.js';
import type { CloudDescription, FogDescription, SkyDescription, VolumeDescription } from '../../../engine/index.js';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { rgbOf } from '../../materials/kinds.js';
import type { SyncContext } from '../context.js';
import type { ObjectProxy } from '../object-proxy.js';
import type { DrawnSky } from './environment.js';

/** Ambient and hemisphere lights, as the sky that would give their irradiance. */
function describeAmbient(lights: readonly Light[], isOccluded: boolean): SkyDescription {
  const [above, below, sky] = [new Color(0, 0, 0), new Color(0, 0, 0), uniformSky()];
  for (const light of lights) {
    const { groundColor } = light as Partial<HemisphereLight>;
    if (!groundColor && !('isAmbientLight' in light)) continue;
    above.add(new Color(...rgbOf(light.color, light.intensity / Math.PI)));
    below.add(new Color(...rgbOf(groundColor ?? light.color, light.intensity / Math.PI)));
    const place = new Vector3().setFromMatrixPosition(light.matrixWorld);
    if (groundColor && place.lengthSq() > 0) sky.axis = place.normalize().toArray();
  }
  const radiance = { above: rgbOf(above), below: rgbOf(below) };
  return Object.assign(sky, isOccluded ? radiance : { unoccluded: radiance });
}

function describeFog(fog: Fog | FogExp2 | null): FogDescription | undefined {
  if (!fog) return undefined;
  const { near = 0, far = 1, density = 0 } = fog as Partial<Fog & FogExp2>;
  return 'density' in fog && density <= 0 ? undefined : { color: rgbOf(fog.color), near, far, density };
}

function describeVolume({ object: { matrixWorld }, own }: ObjectProxy): VolumeDescription | [] {
  const { indoor = false, underground = false } = own!;
  // A flat box has no inverse, and the zeros that three gives for one would hold every point.
  if (matrixWorld.determinant() === 0) return [];
  return { box_from_world: matrixWorld.clone().invert().elements, indoor, underground };
}

/** Follows what a scene has only one or a few of: its sky, its fog, its clouds and its volumes. */
export class Surroundings {
  readonly #context: SyncContext;
  readonly #check = new DirtyCheck();

  constructor(context: SyncContext) {
    this.#context = context;
  }

  update(scene: Scene, { environment, environmentIntensity, drifts }: DrawnSky, occludeAmbient: boolean): void {
    const { engine, contents } = this.#context;
    // Each value goes in under its name, so that none is taken for another when the one before it changes its length.
    const hasChanged = (data: object): boolean => this.#check.addData(data).changedSoFar();
    const sky = { ...describeAmbient(contents.ambientLights, occludeAmbient), environmentIntensity };
    const isSkyEdited = hasChanged({ sky });
    if (hasChanged({ environment }) || isSkyEdited) engine.setSky({ ...sky, environment }, drifts && !isSkyEdited);
    const fog = describeFog(scene.fog);
    if (hasChanged({ fog })) engine.setFog(fog);
    const clouds = this.#describeClouds();
    if (hasChanged({ clouds })) engine.setClouds(clouds);
    const volumes = contents.volumes.flatMap(describeVolume);
    if (this.#check.addData({ volumes }).changed()) engine.setVolumes(volumes);
  }

  /** Describes the first layer that has a map. */
  #describeClouds(): CloudDescription | undefined {
    const { engine, contents, materials } = this.#context;
    for (const { size, map: texture, matrixWorld } of contents.clouds) {
      const map = materials.textures.uploaded(texture);
      if (!map) continue;
      if (size > 0 && size < Infinity)
        return { map, clouds_from_world: matrixWorld.clone().scale(new Vector3().setScalar(size)).invert().elements };
      engine.warnings.report('setting', new RangeError(`A CloudShadow's size must be a number over 0, not ${size}`));
    }
    return undefined;
  }
}
