// Finds a probe that a point can see. One of the eight around it is drawn by weight, and where it matters
// a ray confirms it, so that no light comes through a wall however thin.
import package::bvh::traverse::Ray;
import package::render::screen::view::view;
import package::shading::math::{FAR, TINY, luminance, square};
import package::shading::packing::{equalAreaFromDirection, unpackRadiance};
import package::shading::random::{random, random2};
import package::shading::sampling::sampleCosine;
import package::render::volume::grid::{
  CASCADE_COUNT, CASCADE_SIZE, PROBE_EMPTY, PROBE_EPOCH, PROBE_OFF, PROBE_SIDE, probeGrid, probeIndexIn, probeTexel, probes
};
import package::world::lights::lights::{Pick, offer};
import package::world::volumes::{isIndoors, volumes};
import package::world::trace::isBlocked;
import package::world::world::MASK_SEEN;

// In place of a probe: none was found, and a ray to the sky was blocked, or got out.
const NO_PROBE = 0x3fffu;
const OPEN_SKY = 0x3ffeu;
const LIKELY_SEEN = 0.5;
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
  // The depth moments give this chance that the probe sees the point.
  seen: f32,
}

fn cornerOf(query: Query, cascade: u32, corner: u32) -> Corner {
  let cells = cellsFrom(cascade, query.position);
  let step = vec3f(vec3u(corner, corner >> 1u, corner >> 2u) & vec3u(1u));
  let cell = clamp(floor(cells), vec3f(0.0), vec3f(CASCADE_SIZE - 2)) + step;
  let probe = probeIndexIn(probeGrid.cascades[cascade], vec3i(cell));
  let toProbe = cell + probes[probe].offset - cells;
  let state = probes[probe].state;
  let facing = dot(toProbe, query.faceNormal) / max(length(toProbe), TINY);
  if (facing < 0.0 || state == PROBE_OFF || (volumes.indoor != 0u && probes[probe].isIndoors != query.isIndoors)) {
    return Corner();
  }
  var seen = 1.0;
  if (state != PROBE_EMPTY) {
    let back = query.retreat / probeGrid.cascades[cascade].spacing;
    let offset = MOMENT_OFFSET * query.faceNormal + back * min(0.5, MOMENT_OFFSET / max(length(back), TINY));
    seen = momentVisibility(probe, offset - toProbe);
  } else if (!query.takesEmpty) {
    want(probe);
    return Corner();
  }
  var weight = (square(0.5 + 0.5 * facing) + 0.2) * seen;
  // Faint weights are pressed further down: the eye sees a little light where there should be none.
  weight = max(weight * min(1.0, square(weight / 0.2)), 1e-6);
  let nearness = max(1.0 - abs(cell - cells), vec3f(0.01));
  return Corner(probe, toProbe, weight * nearness.x * nearness.y * nearness.z, seen);
}

struct Choice {
  // CASCADE_COUNT if no cascade has a probe for the point.
  cascade: u32,
  drawn: Corner,
  // The probe with the least light of those that the point may see, and that light and the drawn one's.
  darkest: u32,
  darkestLevel: f32,
  drawnLevel: f32,
  // These are the levels of the brightest and the dimmest probe that the point faces, seen or not.
  brightestLevel: f32,
  dimmestLevel: f32,
}

// `texel` of the probes' irradiance is what they are compared by.
fn chooseProbe(query: Query, texel: u32) -> Choice {
  var choice = Choice(cascadeAround(query.position, CASCADE_RIM * random()), Corner(), NO_PROBE, FAR, 0.0, 0.0, FAR);
  for (; choice.cascade < CASCADE_COUNT; choice.cascade++) {
    var pick = Pick(0.0, random(), 0.0);
    for (var corner = 0u; corner < 8u; corner++) {
      let candidate = cornerOf(query, choice.cascade, corner);
      if (candidate.weight > 0.0) {
        let level = luminance(unpackRadiance(probes[candidate.probe].irradiance[texel]));
        choice.brightestLevel = max(choice.brightestLevel, level);
        choice.dimmestLevel = min(choice.dimmestLevel, level);
        if (offer(&pick, candidate.weight)) {
          choice.drawn = candidate;
          choice.drawnLevel = level;
        }
        if (candidate.seen > LIKELY_SEEN && level < choice.darkestLevel) {
          choice.darkest = candidate.probe;
          choice.darkestLevel = level;
        }
      }
    }
    if (pick.total > 0.0) {
      break;
    }
  }
  return choice;
}

// The ray toward the drawn probe or, where there is none, the sky.
fn confirmingRay(query: Query, choice: Choice) -> Ray {
  var ray = Ray(query.position, FAR, vec3f(0.0, 1.0, 0.0), MASK_SEEN);
  if (choice.cascade < CASCADE_COUNT) {
    let distance = length(choice.drawn.toProbe);
    ray.direction = select(ray.direction, choice.drawn.toProbe / distance, distance > 1e-6);
    ray.maxDistance = distance * probeGrid.cascades[choice.cascade].spacing;
  } else if (any(query.faceNormal != vec3f(0.0))) {
    ray.direction = sampleCosine(query.faceNormal, random2());
  }
  return ray;
}

fn drawnOrSky(choice: Choice) -> u32 {
  return select(OPEN_SKY, choice.drawn.probe, choice.cascade < CASCADE_COUNT);
}

// For a probe's own hit, whose link must hold whatever the light becomes. NO_PROBE if the way is blocked.
fn findLink(query: Query) -> u32 {
  let choice = chooseProbe(query, 0u);
  if (probeGrid.tracesVisibility == 0u && choice.cascade < CASCADE_COUNT) {
    return choice.drawn.probe;
  }
  return select(drawnOrSky(choice), NO_PROBE, isBlocked(confirmingRay(query, choice)));
}

fn isProbe(probe: u32) -> bool {
  return probe < OPEN_SKY;
}

// Keeps a probe that the image uses up to date.
fn want(probe: u32) {
  let now = PROBE_EPOCH + view.frameIndex;
  if (probes[probe].wantedFrame != now) {
    probes[probe].wantedFrame = now;
  }
}
