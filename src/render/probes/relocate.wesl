// Moves a probe out of geometry, up through a terrain, or away from a surface that it touches, by what its rays found.
import package::render::probes::work::{CachedRay, RAY_BACK_FACE, RAY_UNDER_TERRAIN, cachedDistance, emptyProbe, probeRayDirection};
import package::render::volume::grid::{PROBE_OFF, probes};

// Distances are in spacings. A probe stays within its own cell's half, or look-ups would weigh it wrongly.
const MAX_OFFSET = 0.45;
const MIN_CLEARANCE = 0.02;
const STEP_CLEAR = 0.1;
const MAX_MOVES = 2u;
// A probe is inside something when this share of its rays meet back faces, most of them within a spacing.
// Back faces alone say little: a room may be a box seen from within.
const INSIDE_BACK_FACE_SHARE = 0.75;
// Half of the rays from under a terrain meet it, less those that a foundation stops. Fewer do from beside its edge.
const BURIED_SHARE = 0.25;

// Keys are a distance's bits over a ray's number. The two least distances are kept inverted, so that they start at 0.
struct Survey {
  backFaces: atomic<u32>,
  nearBackFaces: atomic<u32>,
  undersides: atomic<u32>,
  nearestBackFace: atomic<u32>,
  nearest: atomic<u32>,
  farthest: atomic<u32>,
}

var<workgroup> survey: Survey;

fn noteRay(ray: u32, cached: CachedRay) {
  let key = (cached.shape & 0xffff0000u) | ray;
  atomicMax(&survey.nearest, ~key);
  atomicMax(&survey.farthest, key);
  if ((cached.link & RAY_BACK_FACE) != 0u) {
    atomicAdd(&survey.backFaces, 1u);
    atomicAdd(&survey.nearBackFaces, u32(cachedDistance(cached) < 1.0));
    atomicAdd(&survey.undersides, u32((cached.link & RAY_UNDER_TERRAIN) != 0u));
    atomicMax(&survey.nearestBackFace, ~key);
  }
}

// Makes the survey ready for the workgroup's next probe.
fn forgetRays() {
  atomicStore(&survey.backFaces, 0u);
  atomicStore(&survey.nearBackFaces, 0u);
  atomicStore(&survey.undersides, 0u);
  atomicStore(&survey.nearestBackFace, 0u);
  atomicStore(&survey.nearest, 0u);
  atomicStore(&survey.farthest, 0u);
}

fn keyDistance(key: u32) -> f32 {
  return unpack2x16float(key).y;
}

// One thread calls it, once `noteRay` has seen all of the probe's rays.
fn relocate(probe: u32) {
  let count = probes[probe].rayCount;
  let isEnclosed = f32(atomicLoad(&survey.backFaces)) > INSIDE_BACK_FACE_SHARE * f32(count)
    && 2u * atomicLoad(&survey.nearBackFaces) > count;
  let isBuried = f32(atomicLoad(&survey.undersides)) > BURIED_SHARE * f32(count) && probes[probe].isUnderground == 0u;
  let isInside = isEnclosed || isBuried;
  if (!isInside && keyDistance(~atomicLoad(&survey.nearest)) >= MIN_CLEARANCE) {
    return;
  }
  let way = select(atomicLoad(&survey.farthest), ~atomicLoad(&survey.nearestBackFace), isInside);
  let step = select(min(STEP_CLEAR, 0.5 * keyDistance(way)), keyDistance(way) + STEP_CLEAR, isInside);
  let offset = probes[probe].offset + step * probeRayDirection(probe, way & 255u, count);
  if (probes[probe].moves < MAX_MOVES && all(abs(offset) <= vec3f(MAX_OFFSET))) {
    emptyProbe(probe);
    probes[probe].offset = offset;
    probes[probe].moves++;
    probes[probe].generation++;
  } else if (isInside) {
    emptyProbe(probe);
    probes[probe].state = PROBE_OFF;
    probes[probe].generation++;
  }
}
