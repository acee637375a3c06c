// All that a host may use. `RTGI` and `RTGICore` import nothing else from the layers under them, but for `util`.
export { Engine, type FramePlan, type FrameRequest, type LitFrame, type Raster } from './engine.js';
export { SurfaceEngine, type SurfaceLight, type Surfaces } from './surfaces/surface-engine.js';
export { StillEngine } from './still-engine.js';
export { STILL_FILTER_REACH, type Round } from '../render/stills/stills.js';
export { MAX_STILL_SAMPLES, resolveSettings, type Quality, type Settings } from './settings.js';
export { DEBUG_VIEWS, type DebugView } from '../render/debug/views.js';
export { awaitRequestedPipelines } from '../gpu/pipelines.js';
export { viewOf } from '../gpu/bind-groups.js';
export { LazyModule } from '../gpu/downloads.js';
export { hasCoreFeatures, watchDevice } from '../gpu/device-watch.js';

// The handles.
export type { Geometry as GeometryHandle } from '../world/geometry.js';
export type { Instance as InstanceHandle } from '../world/instances/instance.js';
export type { Light as LightHandle } from '../world/lights/lights.js';
export type { Material as MaterialHandle } from '../world/materials/material-table.js';

// What a host describes its scene with.
export { INVISIBLE } from '../materials/description.js';
export type * from '../materials/description.js';
export { MAX_CLIPPING_PLANES } from '../materials/material.gen.js';
export * from '../render/particles/description.js';
export { Particles as ParticleStore } from '../render/particles/particles.js';
export * from '../world/description.js';
export type { BuildListener } from '../world/geometry-store.js';
export type { Copies, CopyRange, InstanceDescription } from '../world/instances/instance.js';
export type * from '../world/lights/description.js';

// What a host makes its geometry with.
export { bitsOf, Fingerprint, keyOf as bakeKeyOf } from '../bvh/bake/fingerprint.js';
export { decodeBake, type Bake } from '../bvh/bake/format.js';
export { boxOfPoints } from '../bvh/boxes.js';
export { forStitches, keyOf as patchKeyOf, PATCH_VERTICES } from '../bvh/procedural/height-field.js';
export type { HeightFieldSource, Patch } from '../bvh/procedural/height-field.js';
export { TraceableField } from '../bvh/procedural/traced-field.js';
export { BLOCK_SIDE } from '../bvh/procedural/shapes.gen.js';
export { ATTRIBUTE_WORDS, packTangentTurns, packTriangleNormals, packVertexAlphas } from '../world/attributes.js';
export { BONE, type Pose, type Rig, type VertexVectors } from '../world/deform/rig.js';
export { packColor, type GeometrySource, type PartTriangles } from '../world/geometry.js';

// What goes into a frame and comes out of it.
export type { Size } from '../gpu/resources.js';
export { LISTED_VECTORS as PROBE_VECTORS } from '../render/debug/probe-list.gen.js';
export type { Answer, Query } from '../render/queries/queries.js';
export type { GBuffer } from '../render/screen/screen.js';
export type { CameraDescription } from '../render/screen/view.js';
export { PROBE_COUNT } from '../render/volume/grid.gen.js';

// WGSL for a host's own shaders, which write the G-buffer and read the light.
export { code as lightTexelCode, SAME_SURFACE_GAP } from '../render/compose/texel.gen.js';
export { code as refractionTexelCode } from '../render/glass/texel.gen.js';
export { INPUT_ROWS as HIT_INPUT_ROWS } from '../render/rays/hit_inputs.gen.js';
export { code as stretchCode } from '../shading/stretch.gen.js';
export { code as seasonsCode } from '../shading/seasons.gen.js';
export {
  code as surfaceCode,
  SURFACE_BAKED,
  SURFACE_CATCHER,
  SURFACE_CHARACTER,
  SURFACE_GLOWS_ONLY,
  SURFACE_LOOSE,
  SURFACE_OWN_SKY,
  SURFACE_UNLIT,
  SURFACE_UNSHADOWED,
  SURFACE_UNTRACED,
  SURFACE_VEGETATION,
  SURFACE_WRAPPED,
} from '../shading/surface.gen.js';
