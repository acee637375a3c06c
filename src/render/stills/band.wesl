// A tile is traced a few rows at a time, so that no dispatch holds the GPU for long.

struct Band { // @host
  // Where the tile starts in the whole picture, so that tiles have the same noise where they overlap.
  corner: vec2u,
  firstRow: u32,
  paths: u32,
}

var<uniform> band: Band;

fn pixelInBand(thread: vec3u) -> vec2i {
  return vec2i(thread.xy + vec2u(0u, band.firstRow));
}
