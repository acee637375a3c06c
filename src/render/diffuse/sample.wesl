// What a diffuse ray adds to its cell. It takes the place of the ray's radiance and direction in its slot.
import package::render::rays::batches::ownBatch;
import package::render::rays::queue::{OWNER_CONTINUED, slots};
import package::render::rays::results::litSlots;
import package::shading::packing::{packRadiance, unpackRadiance};

struct DiffuseSample {
  // The light, and how open the cell is.
  signal: vec4f,
  flow: vec3f,
  // The guiding lobe that its cell may keep.
  lobe: f32,
  // It is the rest of an earlier sample, and adds to that.
  isContinued: bool,
}

const MAX_HALF = 6e4;

fn storeSample(slot: u32, sample: DiffuseSample) {
  let rest = clamp(vec4f(sample.flow, sample.signal.a), vec4f(-MAX_HALF), vec4f(MAX_HALF));
  slots[slot].body = vec4u(packRadiance(sample.signal.rgb), slots[slot].body.y, pack2x16float(rest.xy), pack2x16float(rest.zw));
  slots[slot].tail.x = bitcast<u32>(sample.lobe);
}

// `ray` is a number in `ownBatch`.
fn loadSample(ray: u32) -> DiffuseSample {
  let slot = ownBatch.firstSlot + ray;
  let body = litSlots[slot].body;
  let rest = vec4f(unpack2x16float(body.z), unpack2x16float(body.w));
  let isContinued = (litSlots[slot].head.w & OWNER_CONTINUED) != 0u;
  return DiffuseSample(vec4f(unpackRadiance(body.x), rest.w), rest.xyz, bitcast<f32>(litSlots[slot].tail.x), isContinued);
}
