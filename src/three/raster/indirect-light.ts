// Puts the traced bounce light and reflections in place of three's own, and keeps the light that a material brings.
import { clearcoatRoughness, float, luminance, mix, roughness, smoothstep, vec3 } from 'three/tsl';
import type { Node, NodeBuilder } from 'three/webgpu';
import { environmentIrradianceOf, lightingContextOf } from '../internals/lights-node.js';
import { hasLightMap } from '../materials/kinds.js';
import { environmentOf } from '../materials/own-sky.js';
import { byCoat, lightMapRadianceOf } from './gbuffer-outputs.js';
import { wgslLibrary } from './wgsl-library.js';

type Vec3 = Node<'vec3'>;
type Float = Node<'float'>;

/** The columns of the light texel, and how far it stands in for three's own light. */
export interface FragmentLight {
  diffuse: Vec3;
  specular: Vec3;
  /** The reflection of an opaque material's clear coat, with 0 in alpha where that got no rays. */
  coat?: Node<'vec4'>;
  /** For a material with a sky of its own, how open the fragment is. */
  openness: Float;
  keys: Node<'vec4'>;
  locals: Node<'vec4'>;
  coverage: Float;
}

const TINY = 1e-20;

/** What every material needs is WGSL, since three's time to build a shader grows with the count of its nodes. */
const indirectFn = wgslLibrary('indirect', []);

/** three's own light may be NaN, which a blend would keep. */
const replaced = indirectFn(
  'fn replaced(own: vec3f, ours: vec3f, coverage: f32) -> vec3f { return select(own, ours, coverage > 0.0); }',
) as (...inputs: Node[]) => Vec3;

const skyVisibility = indirectFn(`fn skyVisibility(traced: vec3f, open: vec3f) -> f32 {
  let weights = vec3f(0.2126, 0.7152, 0.0722);
  return clamp((dot(traced, weights) + ${TINY}) / (dot(open, weights) + ${TINY}), ${TINY}, 1.0);
}`);

/** An occlusion map and the rays may have found the same shade, so the darker of the two counts, not their product. */
const occlusionLeft = indirectFn(`fn occlusionLeft(mapped: f32, visibility: f32, coverage: f32) -> f32 {
  return mix(mapped, min(mapped / visibility, 1.0), coverage);
}`);

/** Runs `setUp`, which has three light the fragment, and then replaces what is indirect of that. */
export function replaceIndirect(builder: NodeBuilder, light: FragmentLight, skyGain: Float, setUp: () => void): void {
  const material = builder.material!;
  const environment = environmentIrradianceOf(builder);
  setUp();
  const { irradiance, radiance, ambientOcclusion, lightingModel, lightProbeIrradiance } = lightingContextOf(builder);
  const baked = hasLightMap(material) ? lightMapRadianceOf(material).mul(Math.PI).toVar() : undefined;
  /** What three has from the sky, with nothing in its way. */
  const open = (baked ? irradiance.sub(baked).max(0) : vec3(irradiance)).toVar();
  let [traced, specular, coverage] = [light.diffuse.mul(Math.PI), light.specular, light.coverage];
  let coat = light.coat?.rgb;

  if (environmentOf(material)) {
    // The material's map is the sky at another intensity. Light past what the sky can give is bounce light, and stays.
    const sky = open.add(environment.mul(skyGain.max(TINY).reciprocal().sub(1))).toVar();
    const gain = open.div(sky.max(TINY)).toVar();
    traced = traced.add(traced.min(sky).mul(gain.sub(1)));
    const reflectedGain = luminance(sky).greaterThan(0).select(gain, vec3(1)).toVar();
    [specular, coat] = [specular.mul(reflectedGain), coat?.mul(reflectedGain)];
    // Any other map already shows what is round the mesh, and only near things darken it.
    const hasOwnSky = skyGain.equal(0).and(coverage.greaterThan(0));
    ambientOcclusion.assign(hasOwnSky.select(ambientOcclusion.min(light.openness), ambientOcclusion));
    coverage = coverage.mul(float(skyGain.greaterThan(0))).toVar();
  }
  traced = traced.toVar();
  const visibility = (skyVisibility(traced, open) as Float).toVar();

  if (baked) {
    // The map holds the bounce light, so rays only shade the sky.
    irradiance.assign(replaced(irradiance, baked.add(traced.min(open)), coverage));
  } else {
    ambientOcclusion.assign(occlusionLeft(ambientOcclusion, visibility, coverage) as Float);
    // A grid of probes may hold the light of things that are no longer in the scene.
    irradiance.assign(replaced(irradiance, lightProbeIrradiance?.max(traced) ?? traced, coverage));
  }
  // Of a coat and the layer under it, one may have no rays. It takes the other's if it is about as rough, and else the
  // diffuse light, in the shape of three's own reflection as far as the sky is in sight.
  const untraced = (own: Vec3): Vec3 => {
    const shape = own.mul(Math.PI).add(open.sub(environment).max(0)).add(TINY).div(open.add(TINY));
    const blurred = traced.div(Math.PI).mul(mix(vec3(1), shape, visibility));
    return mix(specular, blurred, smoothstep(0.05, 0.3, roughness.sub(clearcoatRoughness).abs()));
  };
  const { clearcoatRadiance } = lightingModel;
  const onCoat =
    coat && clearcoatRadiance ? light.coat!.a.greaterThan(0).select(coat, untraced(clearcoatRadiance)) : specular;
  radiance.assign(replaced(radiance, byCoat(material, untraced(radiance), specular), coverage));
  clearcoatRadiance?.assign(replaced(clearcoatRadiance, onCoat, coverage));
}
