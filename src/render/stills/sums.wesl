// What a still keeps for each of its pixels, summed over the G-buffer's pixels in it and over all rounds.

struct Tile { // @host
  size: vec2u,
  // A pixel has this many of the G-buffer's, each way.
  supersampling: u32,
  // How many rounds the sums hold.
  rounds: u32,
}

struct Sums { // @host size
  // The light that has noise, and the transparency that has.
  noisy: vec4f,
  // The same for what has none: the backdrop, the overlay and emission.
  clean: vec4f,
  // The noisy light is divided by this for the filter.
  albedo: vec3f,
  // The square of that quotient, for its variance, without the two brightest samples.
  lightSquare: f32,
  normal: vec3f,
  transparencySquare: f32,
  // The quotients of those two samples, which may be fireflies.
  brightest: vec3f,
  // How much of the pixel has noisy light.
  weight: f32,
  secondBrightest: vec3f,
}

var<uniform> tile: Tile;
var<storage, read_write> pixelSums: array<Sums>;

fn indexOf(pixel: vec2i) -> u32 {
  return u32(pixel.y) * tile.size.x + u32(pixel.x);
}

fn meanOf(color: vec3f) -> f32 {
  return (color.r + color.g + color.b) / 3.0;
}

fn meanSquareOf(color: vec3f) -> f32 {
  return meanOf(color * color);
}
