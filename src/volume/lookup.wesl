// Finds a probe that a point can see. One of the eight around it is drawn by weight, and a ray confirms it,
// so that no light comes through a wall however thin.
import package::bvh::traverse::Ray;
import package::screen::view::view;
import package::shading::math::{FAR, TINY, luminance, maxOf, square};
import package::shading::packing::equalAreaFromDirection;
import package::shading::random::{random, random2};
import package::shading::sampling::sampleCosine;
import package::volume::grid::{
  CASCADE_COUNT, CASCADE_SIZE, MapTaps, PROBE_EMPTY, PROBE_EPOCH, PROBE_OFF, PROBE_SIDE, probeGrid,
  probeIndexIn, probeIrradiance, probeTexel, probes
};
import package::volume::regions::isIndoors;
import package::world::lights::{Pick, offer};
import package::world::trace::visibility;
import package::world::world::MASK_SEEN;

// In place of a probe: none was found, and a ray to the sky was blocked, or got out.
const NO_PROBE = 0x3fffu;
const OPEN_SKY = 0x3ffeu;
// Rays spent on one point, and on one cascade of it. More find light in tighter corners.
const MAX_LOOKUP_RAYS = 6u;
const MAX_CASCADE_RAYS = 3u;
// The width, in cells, of the rim in which a cascade fades into the next.
const CASCADE_RIM = 1.0;
// How far off its surface, in spacings, a point is tested against depth moments.
const MOMENT_OFFSET = 0.2;

struct Query {
  // Clear of its surface.
  position: vec3f,
  // Zero for a point in the air.
  faceNormal: vec3f,
  // Back along the ray that found the point, for as far as that is known to be free.
  retreat: vec3f,
  // A probe that is still to be traced will do.
  takesEmpty: bool,
  isIndoors: u32,
}

fn makeQuery(position: vec3f, faceNormal: vec3f, retreat: vec3f, takesEmpty: bool) -> Query {
  return Query(position, faceNormal, retreat, takesEmpty, u32(isIndoors(position)));
}

struct Found {
  probe: u32,
  cascade: u32,
}

fn cellsFrom(cascade: u32, position: vec3f) -> vec3f {
  return (position - probeGrid.anchor) / probeGrid.cascades[cascade].spacing - vec3f(probeGrid.cascades[cascade].firstCell);
}

// The finest cascade that holds the point, at least `margin` cells from its side. CASCADE_COUNT if none does.
fn cascadeAround(position: vec3f, margin: f32) -> u32 {
  var cascade = select(CASCADE_COUNT, 0u, probeGrid.isPlaced != 0u);
  for (; cascade < CASCADE_COUNT; cascade++) {
    let cells = cellsFrom(cascade, position);
    if (all(min(cells, vec3f(CASCADE_SIZE - 1) - cells) > vec3f(margin))) {
      break;
    }
  }
  return cascade;
}

// Majercik et al. 2019, "Dynamic Diffuse Global Illumination with Ray-Traced Irradiance Fields".
fn momentVisibility(probe: u32, fromProbe: vec3f) -> f32 {
  let distance = max(length(fromProbe), 1e-4);
  let texel = vec2i(equalAreaFromDirection(fromProbe / distance) * f32(PROBE_SIDE));
  let moments = unpack2x16float(probes[probe].moments[probeTexel(texel)]);
  let variance = abs(moments.y - square(moments.x)) + 1e-4;
  let seen = variance / (variance + square(max(0.0, distance - moments.x)));
  return seen * seen * seen;
}

struct Corner {
  probe: u32,
  // From the point, in spacings.
  toProbe: vec3f,
  weight: f32,
}

fn cornerOf(query: Query, cascade: u32, corner: u32) -> Corner {
  let spacing = probeGrid.cascades[cascade].spacing;
  let cells = cellsFrom(cascade, query.position);
  let step = vec3f(vec3u(corner, corner >> 1u, corner >> 2u) & vec3u(1u));
  let cell = clamp(floor(cells), vec3f(0.0), vec3f(CASCADE_SIZE - 2)) + step;
  let probe = probeIndexIn(probeGrid.cascades[cascade], vec3i(cell));
  let toProbe = cell + probes[probe].offset - cells;
  let state = probes[probe].state;
  let facing = dot(toProbe, query.faceNormal) / max(length(toProbe), TINY);
  if (state == PROBE_EMPTY && facing >= 0.0 && !query.takesEmpty) {
    probes[probe].wantedFrame = PROBE_EPOCH + view.frameIndex;
  }
  let isUsable = facing >= 0.0 && state != PROBE_OFF && (state != PROBE_EMPTY || query.takesEmpty)
    && probes[probe].isIndoors == query.isIndoors;
  var weight = select(0.0, square(0.5 + 0.5 * facing) + 0.2, isUsable);
  if (isUsable && probeGrid.tracesVisibility == 0u && state != PROBE_EMPTY) {
    let back = query.retreat / spacing;
    let offset = MOMENT_OFFSET * query.faceNormal + back * min(0.5, MOMENT_OFFSET / max(length(back), TINY));
    weight *= momentVisibility(probe, offset - toProbe);
    // Faint weights are pressed further down: the eye sees a little light where there should be none.
    weight *= min(1.0, square(weight / 0.2));
  }
  let nearness = max(1.0 - abs(cell - cells), vec3f(0.01));
  return Corner(probe, toProbe, weight * nearness.x * nearness.y * nearness.z);
}

fn findProbe(query: Query) -> Found {
  var cascade = cascadeAround(query.position, CASCADE_RIM * random());
  var blocked = 0u;
  var rays = 0u;
  loop {
    var pick = Pick(0.0, random(), 0.0);
    var picked = Corner();
    var pickedBit = 0u;
    for (var corner = 0u; corner < 8u && cascade < CASCADE_COUNT; corner++) {
      let candidate = cornerOf(query, cascade, corner);
      if ((blocked & (1u << corner)) == 0u && offer(&pick, candidate.weight)) {
        picked = candidate;
        pickedBit = 1u << corner;
      }
    }
    var ray = Ray(query.position, FAR, vec3f(0.0, 1.0, 0.0), MASK_SEEN);
    if (cascade == CASCADE_COUNT) {
      picked.probe = OPEN_SKY;
      if (any(query.faceNormal != vec3f(0.0))) {
        ray.direction = sampleCosine(query.faceNormal, random2());
      }
    } else if (pickedBit == 0u) {
      cascade++;
      blocked = 0u;
      continue;
    } else if (probeGrid.tracesVisibility == 0u) {
      return Found(picked.probe, cascade);
    } else {
      let distance = max(length(picked.toProbe), 1e-6);
      ray.direction = select(ray.direction, picked.toProbe / distance, distance > 1e-6);
      ray.maxDistance = distance * probeGrid.cascades[cascade].spacing;
    }
    if (maxOf(visibility(ray)) > 0.0) {
      return Found(picked.probe, cascade);
    }
    rays++;
    if (cascade == CASCADE_COUNT || rays == MAX_LOOKUP_RAYS) {
      break;
    }
    blocked |= pickedBit;
    if (countOneBits(blocked) == MAX_CASCADE_RAYS) {
      cascade++;
      blocked = 0u;
    }
  }
  return Found(NO_PROBE, CASCADE_COUNT);
}

fn isProbe(probe: u32) -> bool {
  return probe < OPEN_SKY;
}

// Keeps a probe that the picture uses up to date.
fn want(probe: u32) {
  let now = PROBE_EPOCH + view.frameIndex;
  if (probes[probe].wantedFrame != now) {
    probes[probe].wantedFrame = now;
  }
}

// A probe within this factor of a confirmed one cannot be a leak worth a ray.
const TRUSTED_RATIO = 2.0;

// Irradiance with no noise from the draw, for where it is seen directly: all of the cell's probes that agree
// with the one that was found.
fn blendedIrradiance(query: Query, found: Found, taps: MapTaps) -> vec3f {
  let confirmed = luminance(probeIrradiance(found.probe, taps));
  var sum = vec4f(0.0);
  for (var corner = 0u; corner < 8u; corner++) {
    let candidate = cornerOf(query, found.cascade, corner);
    if (candidate.weight > 0.0) {
      let irradiance = probeIrradiance(candidate.probe, taps);
      let level = luminance(irradiance);
      if (level <= TRUSTED_RATIO * confirmed && confirmed <= TRUSTED_RATIO * level) {
        sum += candidate.weight * vec4f(irradiance, 1.0);
      }
    }
  }
  return sum.rgb / max(sum.a, TINY);
}
