// The finishes and the finer maps of the materials that have any: a run of channels each, apart from the record that
// every hit reads. A channel with no map in the atlas has the map's mean in its factor.
import package::materials::material::AtlasMap;

// The factors of the two normal maps are their scales along the tangent and the bitangent. A bump map has its
// scale in z instead.
const CHANNEL_NORMAL = 0u; // @host
const CHANNEL_COAT_NORMAL = 1u; // @host
// Its factor is the anisotropy's vector, and then the sign of the bitangent.
const CHANNEL_ANISOTROPY = 2u; // @host
// Its factor is the film's least thickness, the span that the map's green adds, and the film's refractive index.
const CHANNEL_FILM = 3u; // @host
// These are each their factor times their map, in the colour channels that glTF gives them.
const CHANNEL_ROUGHNESS = 4u; // @host
const CHANNEL_METALNESS = 5u; // @host
const CHANNEL_TRANSMISSION = 6u; // @host
const CHANNEL_COAT = 7u; // @host
const CHANNEL_COAT_ROUGHNESS = 8u; // @host
const CHANNEL_SHEEN = 9u; // @host
const CHANNEL_SHEEN_ROUGHNESS = 10u; // @host
const CHANNEL_IRIDESCENCE = 11u; // @host
const CHANNEL_SPECULAR_TINT = 12u; // @host
const CHANNEL_SPECULAR = 13u; // @host
const CHANNEL_COUNT = 14u; // @host

// Whether any material has channels.
override HAS_FINISHES = false;

struct FinishChannel { // @host
  factor: vec4f,
  map: AtlasMap,
}

var<storage, read> finishChannels: array<FinishChannel>;

// `finish` is a material's number of that name.
fn finishChannel(finish: u32, channel: u32) -> FinishChannel {
  return finishChannels[(finish - 1u) * CHANNEL_COUNT + channel];
}
