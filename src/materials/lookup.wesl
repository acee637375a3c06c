// What a material's record gives at a point.
import package::materials::material::{HAS_SECOND_MAPS, MapPoint, NO_PAGE, materials, sampleMapAt, sampleMapSharply};
import package::shading::math::{TINY, maxOf};
import package::shading::seasons::{greenness, hasFallen};

override HAS_SEASONS = false;
override HAS_CLIPPING = false;

// How much of a point of vegetation is leaf, and not twig.
fn leafShareAt(index: u32, color: vec3f, point: MapPoint) -> f32 {
  if (materials[index].twigMap.page == NO_PAGE) {
    return greenness(color);
  }
  return 1.0 - sampleMapAt(materials[index].twigMap, point).g;
}

// Colour and opacity at full sharpness, with no opacity in a hole. `painted` is the triangle's and instance's colour.
fn testedColorAt(index: u32, painted: vec4f, point: MapPoint) -> vec4f {
  var color = vec4f(materials[index].baseColor, materials[index].opacity) * painted * sampleMapSharply(materials[index].colorMap, point);
  if (HAS_SECOND_MAPS) {
    color.a *= sampleMapSharply(materials[index].alphaMap, point).a;
  }
  var isHole = materials[index].alphaCutoff > 0.0 && color.a <= materials[index].alphaCutoff;
  if (HAS_SEASONS && materials[index].fallen > 0.0 && !isHole) {
    isHole = hasFallen(materials[index].fallen, leafShareAt(index, color.rgb, point), point.uvs.xy);
  }
  return vec4f(color.rgb, select(select(1.0, saturate(color.a), materials[index].blended != 0u), 0.0, isHole));
}

fn isClipped(index: u32, position: vec3f) -> bool {
  if (!HAS_CLIPPING) {
    return false;
  }
  var behind = 0u;
  for (var i = 0u; i < materials[index].planeCount; i++) {
    behind |= u32(dot(materials[index].planes[i], vec4f(position, 1.0)) < 0.0) << i;
  }
  let united = (1u << materials[index].unionPlaneCount) - 1u;
  let intersected = (1u << materials[index].planeCount) - 1u - united;
  return (behind & united) != 0u || (intersected != 0u && (behind & intersected) == intersected);
}

fn limitedEmission(index: u32, emission: vec3f) -> vec3f {
  return emission * min(1.0, materials[index].maxEmission / max(maxOf(emission), TINY));
}

fn emissionAt(index: u32, point: MapPoint) -> vec3f {
  return limitedEmission(index, materials[index].emission * sampleMapAt(materials[index].emissionMap, point).rgb);
}
