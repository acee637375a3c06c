// Most probes are never asked for, so only those in use have a cache of rays, from a pool that grows with their number.
import package::render::probes::work::{isInUse, probeWork};
import package::render::volume::grid::{PROBE_OFF, probes};

// It is zero when a frame begins.
struct CachePool { // @host size
  // The probes that have a cache or wait for one.
  demand: atomic<u32>,
  // A bit for each cache that is taken. There are as many as there are probes.
  taken: array<atomic<u32>, 307>,
}

var<storage, read_write> cachePool: CachePool;

// Every probe takes this step before any claims a cache. One that gives its cache up keeps its light.
fn keepOrFreeCache(probe: u32) {
  let isWanted = isInUse(probe) && probes[probe].state != PROBE_OFF;
  let cache = probes[probe].cache;
  if (isWanted) {
    atomicAdd(&cachePool.demand, 1u);
  }
  if (cache != 0u && isWanted && cache <= probeWork.cacheCount) {
    atomicOr(&cachePool.taken[(cache - 1u) / 32u], 1u << ((cache - 1u) % 32u));
  } else if (cache != 0u) {
    probes[probe].cache = 0u;
    probes[probe].rayCount = 0u;
  }
}

// Returns whether the probe now has a cache.
fn claimCache(probe: u32) -> bool {
  let words = probeWork.cacheCount / 32u;
  for (var tried = 0u; probes[probe].cache == 0u && tried < words;) {
    let word = (probe + tried) % words;
    let free = ~atomicLoad(&cachePool.taken[word]);
    let bit = firstTrailingBit(free) % 32u;
    if (free == 0u) {
      tried++;
    } else if ((atomicOr(&cachePool.taken[word], 1u << bit) & (1u << bit)) == 0u) {
      probes[probe].cache = 32u * word + bit + 1u;
    }
  }
  return probes[probe].cache != 0u;
}
