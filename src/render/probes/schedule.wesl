// Spends the frame's budget: first on new probes, then a share on tracing others in full, the rest on relighting.
// It is a counting sort by urgency, in two passes.
import package::render::probes::pool::{claimCache, keepOrFreeCache};
import package::render::probes::work::{JOB_FULL_TRACE, JOB_RELIGHT, JOB_ROUGH_TRACE, emptyProbe, isInUse, probeWork};
import package::render::volume::grid::{
  CASCADE_PROBES, CASCADE_SIZE, PROBE_COUNT, PROBE_EMPTY, PROBE_OFF, PROBE_ROUGH, probeGrid,
  probeIndexIn, probePosition, probeSpacing, probes
};
import package::world::changes::changes;
import package::world::volumes::{isIndoors, isUnderground};

// Full traces get this share of the budget that new probes leave. A full trace costs about three relightings.
const FULL_TRACE_SHARE = 0.2;
// A change disturbs probes within this many of its radii, past which it fills under 2% of their view.
const DISTURBED_RADII = 3.5;
// How many frames of waiting count as much as a disturbance, or as having only a quarter of the rays.
const DISTURBED_HEAD_START = 24u;
const ROUGH_HEAD_START = 12u;
// While a scene keeps changing, a probe that is far from the changes waits this long between traces, and between
// relightings. Shorter spends the whole budget in every frame on light that has hardly changed.
const CALM_TRACE_FRAMES = 64u;
const CALM_LIGHT_FRAMES = 12u;
// It does not wait once the lights have changed by this share.
const MAX_LIGHT_DRIFT = 0.05;
// A probe that was just lit bounces in every frame for this long.
const SETTLING_FRAMES = 12u;

// Ranks, most urgent first: new probes by cascade, then traces, then relightings.
const FIRST_TRACE_RANK = 8u;
const FIRST_LIGHT_RANK = 40u;
const PROBE_RANKS = 64u; // @host
const NO_RANK = 255u;

// How many probes have each rank, then how many of them have been given a slot.
var<storage, read_write> rankCounts: array<atomic<u32>, 128>;
var<storage, read_write> probeJobsOut: array<u32>;
var<storage, read_write> dueProbesOut: array<atomic<u32>>;

fn claimCell(probe: u32, cell: vec3i, level: i32) {
  if (any(probes[probe].cell != cell) || probes[probe].level != level) {
    emptyProbe(probe);
    probes[probe].cell = cell;
    probes[probe].level = level;
    probes[probe].offset = vec3f(0.0);
    probes[probe].generation++;
    probes[probe].moves = 0u;
    probes[probe].wantedFrame = 0u;
  }
}

// Its links, and whether it is buried, were decided by the volumes that it was in.
fn noteVolumes(probe: u32) {
  let position = probePosition(probe);
  let within = vec2u(u32(isIndoors(position)), u32(isUnderground(position)));
  if (any(within != vec2u(probes[probe].isIndoors, probes[probe].isUnderground))) {
    emptyProbe(probe);
    probes[probe].isIndoors = within.x;
    probes[probe].isUnderground = within.y;
    probes[probe].generation++;
  }
}

fn noteDisturbance(probe: u32) {
  let position = probePosition(probe);
  for (var i = 0u; i < changes.count; i++) {
    let sphere = changes.regions[i].sphere;
    if (distance(position, sphere.xyz) < DISTURBED_RADII * sphere.w + probeSpacing(probe)) {
      probes[probe].disturbedFrame = probeWork.now;
    }
  }
}

// Fine steps for short waits, coarse ones for long.
fn rankAfter(frames: u32, first: u32, end: u32) -> u32 {
  return end - 1u - min(u32(3.0 * sqrt(f32(frames))), end - 1u - first);
}

fn rankProbe(probe: u32, cascade: u32) -> vec2u {
  let traced = probes[probe].tracedFrame;
  let lit = probes[probe].litFrame;
  let isDisturbed = probes[probe].disturbedFrame > traced;
  let isOutdated = probeWork.geometryFrame > traced;
  let isUnlit = max(max(probeWork.lightFrame, probeWork.geometryFrame), probes[probe].brokenFrame + 1u) > lit;
  var state = probes[probe].state;
  // What it holds would be wrong when it is next read.
  if ((state == PROBE_OFF && isDisturbed) || (state > PROBE_OFF && !isInUse(probe) && (isOutdated || isUnlit))) {
    emptyProbe(probe);
    state = PROBE_EMPTY;
  }
  if (!isInUse(probe) || state == PROBE_OFF) {
    return vec2u(NO_RANK);
  }
  if (state == PROBE_EMPTY) {
    return vec2u(cascade, NO_RANK);
  }
  // One that was out of use has lost its rays, and cannot follow the light until it has new ones.
  if (probes[probe].rayCount == 0u && (isOutdated || isUnlit)) {
    return vec2u(cascade, NO_RANK);
  }
  let waited = probeWork.now - traced + select(0u, DISTURBED_HEAD_START, isDisturbed) + select(0u, ROUGH_HEAD_START, state == PROBE_ROUGH);
  let needsTrace = probes[probe].rayCount == 0u || state == PROBE_ROUGH || (isOutdated && (isDisturbed || waited >= CALM_TRACE_FRAMES));
  let isUrgent = max(probes[probe].disturbedFrame, probes[probe].brokenFrame + 1u) > lit || probes[probe].lightDrift > MAX_LIGHT_DRIFT;
  let needsLight = isUnlit && (isUrgent || probeWork.now - lit >= CALM_LIGHT_FRAMES);
  return vec2u(
    select(NO_RANK, rankAfter(waited, FIRST_TRACE_RANK, FIRST_LIGHT_RANK), needsTrace),
    select(NO_RANK, rankAfter(probeWork.now - lit, FIRST_LIGHT_RANK, PROBE_RANKS), needsLight),
  );
}

@compute @workgroup_size(64)
fn surveyProbes(@builtin(global_invocation_id) id: vec3u) {
  if (id.x >= PROBE_COUNT || probeGrid.isPlaced == 0u) {
    return;
  }
  let cascade = id.x / CASCADE_PROBES;
  let n = i32(id.x % CASCADE_PROBES);
  let local = vec3i(n, n / CASCADE_SIZE.x, n / (CASCADE_SIZE.x * CASCADE_SIZE.y)) % CASCADE_SIZE;
  let probe = probeIndexIn(probeGrid.cascades[cascade], local);
  claimCell(probe, probeGrid.cascades[cascade].firstCell + local, probeGrid.finestLevel + i32(cascade));
  noteVolumes(probe);
  noteDisturbance(probe);
  probes[probe].lightDrift += changes.lightRate;
  keepOrFreeCache(probe);
  let ranks = rankProbe(probe, cascade);
  probes[probe].rank = ranks.x | (ranks.y << 8u);
  for (var i = 0; i < 2; i++) {
    if (ranks[i] != NO_RANK) {
      atomicAdd(&rankCounts[ranks[i]], 1u);
    }
  }
}

var<workgroup> groupRankCounts: array<u32, PROBE_RANKS>;

fn countRanks(first: u32, end: u32) -> u32 {
  var count = 0u;
  for (var rank = first; rank < end; rank++) {
    count += groupRankCounts[rank];
  }
  return count;
}

// Gives `job` a slot between `start` and `end` of the list, if the more urgent ones of its kind leave one.
fn enlist(job: u32, rank: u32, firstRank: u32, start: u32, end: u32) -> bool {
  let slot = start + countRanks(firstRank, rank) + atomicAdd(&rankCounts[PROBE_RANKS + rank], 1u);
  let isListed = slot < end && claimCache(job & 0xffffu);
  if (isListed) {
    probeJobsOut[slot] = job;
  }
  return isListed;
}

// Returns whether the probe got a job.
fn scheduleProbe(probe: u32) -> bool {
  let traceRank = probes[probe].rank & 255u;
  let lightRank = probes[probe].rank >> 8u;
  let newEnd = min(countRanks(0u, FIRST_TRACE_RANK), probeWork.budget);
  if (traceRank < FIRST_TRACE_RANK) {
    return enlist(probe | JOB_ROUGH_TRACE, traceRank, 0u, 0u, newEnd);
  }
  let traceEnd = newEnd + min(countRanks(FIRST_TRACE_RANK, FIRST_LIGHT_RANK), u32(FULL_TRACE_SHARE * f32(probeWork.budget - newEnd)));
  let isTraced = traceRank != NO_RANK && enlist(probe | JOB_FULL_TRACE, traceRank, FIRST_TRACE_RANK, newEnd, traceEnd);
  return isTraced || (lightRank != NO_RANK && enlist(probe | JOB_RELIGHT, lightRank, FIRST_LIGHT_RANK, traceEnd, probeWork.budget));
}

@compute @workgroup_size(PROBE_RANKS)
fn scheduleProbes(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
  groupRankCounts[lane] = atomicLoad(&rankCounts[lane]);
  workgroupBarrier();
  let probe = id.x;
  if (probe >= PROBE_COUNT || probeGrid.isPlaced == 0u) {
    return;
  }
  let now = probeWork.now;
  let isDue = (probe + now) % probeWork.bounceInterval == 0u || now - probes[probe].litFrame < SETTLING_FRAMES;
  if ((probes[probe].rank != 0xffffu && scheduleProbe(probe)) || (isDue && probes[probe].rayCount > 0u && isInUse(probe))) {
    atomicStore(&dueProbesOut[1u + atomicAdd(&dueProbesOut[0], 1u)], probe);
  }
}
