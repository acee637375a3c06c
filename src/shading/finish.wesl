// What a point of a physical material has beyond its `Surface`.

struct Finish {
  // The direction along which anisotropy stretches reflections. It need not be at a right angle to the normal.
  tangent: vec3f,
  anisotropy: f32,
  coatNormal: vec3f,
  coat: f32,
  coatRoughness: f32,
  sheen: vec3f,
  sheenRoughness: f32,
  // The colour of the non-metal part's reflectance head on.
  specularTint: vec3f,
  iridescence: f32,
  filmIor: f32,
  // In nanometres.
  filmThickness: f32,
  transmission: f32,
  ior: f32,
}

fn plainFinish(transmission: f32, ior: f32) -> Finish {
  var finish = Finish();
  finish.specularTint = vec3f(1.0);
  finish.transmission = transmission;
  finish.ior = ior;
  return finish;
}
