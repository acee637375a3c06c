import { cameraPosition, float, mix, positionWorld, smoothstep, texture, uniform } from 'three/tsl';
import { BackSide, Color, Mesh, MeshBasicNodeMaterial, SphereGeometry, Vector2, Vector3 } from 'three/webgpu';
import type { Node, Texture } from 'three/webgpu';

/** The layer of clouds: its height, and the distance after which its pattern repeats. */
export const CLOUDS = { height: 1500, period: 9000, softness: 0.11 };
export const SKY_RADIUS = 7000;

/** A dome with a gradient, the sun or the moon, stars and a layer of clouds. */
export class Sky extends Mesh<SphereGeometry, MeshBasicNodeMaterial> {
  readonly zenith = uniform(new Color());
  readonly horizon = uniform(new Color());
  /** Toward the sun or the moon, and its light. */
  readonly toLight = uniform(new Vector3());
  readonly light = uniform(new Color());
  /** Toward the sun, and the colour of the air around it. */
  readonly toSun = uniform(new Vector3());
  readonly glow = uniform(new Color());
  readonly starlight = uniform(0);
  /** The cloud pattern's value from which it is cloud, and how far the wind has moved it. */
  readonly cloudThreshold = uniform(0);
  readonly drift = uniform(new Vector2());
  /** As on three's SkyMesh. `RTGI` turns it off for its rays, since a light object gives the same light. */
  readonly showSunDisc = uniform(1);

  /** `pattern` has the clouds in red and the stars in green. */
  constructor(pattern: Texture) {
    super(
      new SphereGeometry(SKY_RADIUS, 24, 12),
      new MeshBasicNodeMaterial({ side: BackSide, fog: false, depthWrite: false }),
    );
    this.name = 'sky';
    const direction = positionWorld.sub(cameraPosition).normalize();
    this.material.colorNode = this.#clouded(this.#clear(direction, pattern), direction, pattern);
  }

  #clear(direction: Node<'vec3'>, pattern: Texture): Node<'vec3'> {
    const lowness = direction.y.max(0).oneMinus();
    const sunward = direction.dot(this.toSun).mul(0.5).add(0.5).max(0);
    const air = mix(this.zenith.rgb, this.horizon.rgb, lowness.pow(4.5));
    const halo = sunward.pow(5).mul(lowness.pow(3)).add(sunward.pow(60).mul(0.7));
    const disc = smoothstep(0.99984, 0.99988, direction.dot(this.toLight)).mul(this.showSunDisc).mul(12);
    const stars = texture(pattern, direction.xz.div(direction.y.abs().add(1)).mul(3.1), 0)
      .g.pow(3)
      .mul(this.starlight);
    return air
      .add(this.glow.rgb.mul(halo))
      .add(this.light.rgb.mul(disc))
      .add(stars.mul(lowness.pow(6).oneMinus()));
  }

  #clouded(clear: Node<'vec3'>, direction: Node<'vec3'>, pattern: Texture): Node<'vec3'> {
    const reach = float(CLOUDS.height).div(direction.y.max(0.02));
    const uv = direction.xz.mul(reach).sub(this.drift).div(CLOUDS.period);
    const depthAt = (at: Node<'vec2'>): Node<'float'> =>
      texture(pattern, at)
        .r.add(texture(pattern, at.mul(6.3)).r.sub(0.5).mul(0.16))
        .sub(this.cloudThreshold);
    const depth = depthAt(uv);
    // A cloud is bright where it is thin toward the light, and grey under its thick parts.
    const lit = smoothstep(-0.05, 0.3, depthAt(uv.add(this.toLight.xz.mul(0.018))).add(depth.mul(0.3))).oneMinus();
    const ambient = mix(this.zenith.rgb, this.horizon.rgb, 0.7).mul(0.72).add(this.glow.rgb.mul(0.12));
    const color = ambient.add(this.light.rgb.mul(lit.mul(0.17).add(0.015)));
    return mix(clear, color, smoothstep(0, CLOUDS.softness, depth).mul(smoothstep(0.03, 0.2, direction.y)));
  }
}
