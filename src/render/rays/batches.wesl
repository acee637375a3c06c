// The rays of a frame come in batches, one for each technique and layer. A wave is as many batches as one buffer
// holds, which is usually all of them. Each stage runs once for a whole wave, since a GPU waits for the slowest ray of
// every dispatch.

const BATCH_REFLECTIONS = 0u; // @host
const BATCH_DIFFUSE = 1u; // @host
const BATCH_PROBES = 2u; // @host

// Batch 2 * kind + layer, where the see-through layer is 1.
const BATCH_COUNT = 5u; // @host
const NO_RAY = 0xffffffffu;

struct Batch { // @host
  // Its number among the batches.
  index: u32,
  firstSlot: u32,
  // Rays past this many are refused. It is 0 in the waves that the batch is not a part of.
  capacity: u32,
  // Pixels between the cells that own its rays.
  stride: u32,
}

struct Wave { // @host
  batches: array<Batch, 5>,
}

// What the stages of a wave count as they go.
struct Cursors {
  droppedRays: atomic<u32>,
  nextShadowRay: atomic<u32>,
  shadowRays: atomic<u32>,
}

var<uniform> wave: Wave;
// How many rays each batch was offered, in x.
var<uniform> rayCounts: array<vec4u, 5>;
var<storage, read_write> cursors: Cursors;

// The batch of the ray that the thread last entered.
var<private> batch: Batch;

// Returns the slot of the wave's ray number `ray`, or NO_RAY past the last.
fn enterRay(ray: u32) -> u32 {
  var rest = ray;
  for (var i = 0u; i < BATCH_COUNT; i++) {
    let count = min(rayCounts[i].x, wave.batches[i].capacity);
    if (rest < count) {
      batch = wave.batches[i];
      return batch.firstSlot + rest;
    }
    rest -= count;
  }
  return NO_RAY;
}

fn batchKind() -> u32 {
  return batch.index >> 1u;
}

fn isGlassBatch() -> bool {
  return (batch.index & 1u) != 0u;
}

// The batch that a kernel makes rays for, or reads those of.
var<uniform> ownBatch: Batch;

// Returns the slot of that batch's ray number `ray`, or NO_RAY past the last.
fn ownSlot(ray: u32) -> u32 {
  return select(NO_RAY, ownBatch.firstSlot + ray, ray < min(rayCounts[ownBatch.index].x, ownBatch.capacity));
}
