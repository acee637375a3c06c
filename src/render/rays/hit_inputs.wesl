// What a hit shader reads and writes: a few texels for each hit, by its slot. Reflections have a wave's first slots.
//   inputs   three rows of (position, shader), (position in the object, u) and (normal, v)
//   outputs  the packed colours as the G-buffer has them, and roughness as a float

const HITS_PER_ROW = 2048u; // @host
const INPUT_ROWS = 3u; // @host

fn hitTexel(index: u32) -> vec2u {
  return vec2u(index % HITS_PER_ROW, index / HITS_PER_ROW);
}

fn inputTexel(index: u32, row: u32) -> vec2u {
  return hitTexel(index) * vec2u(1u, INPUT_ROWS) + vec2u(0u, row);
}
