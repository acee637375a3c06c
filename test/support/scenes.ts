// Small scenes, and the pieces to make them from.
import * as THREE from 'three/webgpu';

type Point = [number, number, number];

export const colorOf = (value: number | number[]) =>
  Array.isArray(value) ? new THREE.Color().fromArray(value) : new THREE.Color().setScalar(value);

/** Purely diffuse, so that closed forms hold. Colours here are linear: one number, or three. */
export const matte = (albedo: number | number[] = 0.5, more = {}) =>
  new THREE.MeshPhysicalMaterial({ color: colorOf(albedo), roughness: 1, specularIntensity: 0, ...more });

export const metal = (roughness = 0, color: number | number[] = 1) =>
  new THREE.MeshStandardMaterial({ color: colorOf(color), metalness: 1, roughness });

export const glowing = (radiance: number | number[], albedo: number | number[] = 0) =>
  matte(albedo, { emissive: colorOf(radiance) });

export const unlit = (color: number | number[], more = {}) =>
  new THREE.MeshBasicMaterial({ color: colorOf(color), ...more });

export function placed<T extends THREE.Object3D>(object: T, position: Point, target?: Point) {
  object.position.set(...position);
  if (target) object.lookAt(...target);
  return object;
}

export const box = (size: Point, position: Point, material: THREE.Material | THREE.Material[] = matte()) =>
  placed(new THREE.Mesh(new THREE.BoxGeometry(...size), material), position);

/** A rectangle whose front faces `target`. */
export const panel = (size: [number, number], position: Point, target: Point, material: THREE.Material = matte()) =>
  placed(new THREE.Mesh(new THREE.PlaneGeometry(...size), material), position, target);

/** A square at y = 0. */
export const floor = (side = 4, material: THREE.Material = matte()) =>
  new THREE.Mesh(new THREE.PlaneGeometry(side, side).rotateX(-Math.PI / 2), material);

export const sceneOf = (...objects: THREE.Object3D[]) => {
  const scene = new THREE.Scene();
  for (const object of objects) scene.add(object);
  return scene;
};

export const cameraAt = (position: Point, target: Point = [0, 0, 0], fovDegrees = 60) =>
  placed(new THREE.PerspectiveCamera(fovDegrees, 1, 0.05, 100), position, target);

/**
 * A closed room of six slabs, inside from -1 to 1 in x and z and from 0 to 2 in y. `materials` may name any of
 * left, right, floor, ceiling, back (-z) and front; `null` leaves that side open. Each slab has its side's name.
 */
export function room(materials = {}, rest: THREE.Material = matte(), thickness = 0.05) {
  const [far, side] = [1 + thickness / 2, 2 + 2 * thickness];
  const slabs = {
    left: [0, -far],
    right: [0, far],
    floor: [1, -far],
    ceiling: [1, far],
    back: [2, -far],
    front: [2, far],
  };
  const group = new THREE.Group();
  for (const [name, [axis, offset]] of Object.entries(slabs)) {
    if (materials[name] === null) continue;
    const size: Point = [side, side, side];
    const position: Point = [0, 1, 0];
    size[axis] = thickness;
    position[axis] += offset;
    group.add(Object.assign(box(size, position, materials[name] ?? rest), { name }));
  }
  return group;
}

/** Looks at the back of `room` from just inside its front. */
export const roomCamera = () => cameraAt([0, 1, 0.95], [0, 1, 0], 80);

/** RGBA floats from `texel(u, v)`, with v = 0 at the bottom. */
export function textureOf(width: number, height: number, texel: (u: number, v: number) => number[]) {
  const data = new Uint16Array(4 * width * height);
  for (let i = 0; i < width * height; i++) {
    const [r, g, b, a = 1] = texel(((i % width) + 0.5) / width, (Math.floor(i / width) + 0.5) / height);
    data.set(
      [r, g, b, a].map((value) => THREE.DataUtils.toHalfFloat(value)),
      4 * i,
    );
  }
  const texture = new THREE.DataTexture(data, width, height, THREE.RGBAFormat, THREE.HalfFloatType);
  return Object.assign(texture, { magFilter: THREE.LinearFilter, minFilter: THREE.LinearFilter, needsUpdate: true });
}

/** An equirectangular environment from `radiance(direction)`. */
export function environmentOf(radiance: (direction: THREE.Vector3) => number[], width = 64) {
  const texture = textureOf(width, width / 2, (u, v) => {
    const [around, up] = [2 * Math.PI * (u - 0.5), Math.PI * (v - 0.5)];
    return radiance(new THREE.Vector3(Math.cos(around) * Math.cos(up), Math.sin(up), Math.sin(around) * Math.cos(up)));
  });
  return Object.assign(texture, { mapping: THREE.EquirectangularReflectionMapping });
}
