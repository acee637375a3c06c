// Fires, smoke and lanterns.
import { instancedBufferAttribute } from 'three/tsl';
import {
  AdditiveBlending,
  BoxGeometry,
  Color,
  ConeGeometry,
  Group,
  InstancedBufferAttribute,
  InstancedMesh,
  Matrix4,
  MeshStandardMaterial,
  NormalBlending,
  PlaneGeometry,
  PointLight,
  Sprite,
  SpriteNodeMaterial,
  type Blending,
  type Vector3,
} from 'three/webgpu';
import { hash, noise } from './noise.js';
import { puff } from './textures.js';
import type { Village } from './village.js';

const CANDLE = new Color(1, 0.56, 0.22);
const FIRE = new Color(1, 0.42, 0.11);

/** A particle's offset from its source, size, colour and opacity, from its age (0 to 1) and two numbers from -1 to 1. */
type Life = (age: number, a: number, b: number) => [x: number, y: number, z: number, size: number, ...rgba: number[]];

/** Particles that are a function of the time alone, so that any frame can be drawn first. */
function plumes(
  sources: readonly Vector3[],
  each: number,
  lifetime: number,
  blending: Blending,
): [Sprite, (seconds: number, life: Life) => void] {
  const count = sources.length * each;
  const attributes = [3, 1, 4].map((size) => new InstancedBufferAttribute(new Float32Array(size * count), size));
  const [positions, sizes, colors] = attributes;
  const material = new SpriteNodeMaterial({ blending, depthWrite: false, fog: false, vertexColors: true, map: puff() });
  Object.assign(material, {
    positionNode: instancedBufferAttribute(positions),
    scaleNode: instancedBufferAttribute(sizes),
  });
  const geometry = new PlaneGeometry().setAttribute('color', colors);

  function advance(seconds: number, life: Life): void {
    for (let i = 0; i < count; i++) {
      const lives = seconds / lifetime + (i % each) / each;
      const birth = Math.floor(lives);
      const [x, y, z, size, r, g, b, opacity] = life(
        lives - birth,
        2 * hash(i, birth) - 1,
        2 * hash(birth, i + 99) - 1,
      );
      const source = sources[Math.floor(i / each)];
      positions.setXYZ(i, source.x + x, source.y + y, source.z + z);
      sizes.setX(i, size);
      colors.setXYZW(i, r, g, b, opacity);
    }
    for (const attribute of attributes) attribute.needsUpdate = true;
  }
  return [Object.assign(new Sprite(material), { geometry, count, frustumCulled: false }), advance];
}

const flame: Life = (age, a, b) => {
  const spread = 0.38 * (1 - age);
  return [
    spread * a + 0.2 * age * age,
    1.5 * age,
    spread * b,
    0.85 - 0.6 * age,
    3,
    1.15 - 0.9 * age,
    0.2 - 0.19 * age,
    Math.sin(Math.PI * age),
  ];
};

const smoke =
  (grey: number): Life =>
  (age, a, b) => [
    age * (4 * age + 0.7 * a),
    7 * age,
    age * 0.7 * b,
    0.7 + 3 * age,
    grey,
    grey,
    1.06 * grey,
    0.4 * Math.min(1, 8 * age) * (1 - age) ** 2,
  ];

function lightsAt(places: readonly Vector3[], color: Color, range: number, lift = 0): PointLight[] {
  return places.map((place) => new PointLight(color, 0, range).translateY(lift).translateOnAxis(place, 1));
}

export function makeFlames({ lamps, lanterns, fires, chimneys }: Village): {
  flames: Group;
  burn: (seconds: number, night: number) => void;
} {
  const places = [...lamps, ...lanterns];
  const glass = new MeshStandardMaterial({ color: 0xd9c9a3, emissive: CANDLE, roughness: 0.6 });
  const globes = new InstancedMesh(new BoxGeometry(0.2, 0.3, 0.2), glass, places.length);
  const iron = new MeshStandardMaterial({ color: 0x1e1c1b, roughness: 0.7 });
  const caps = new InstancedMesh(
    new ConeGeometry(0.2, 0.2, 4).rotateY(Math.PI / 4).translate(0, 0.25, 0),
    iron,
    places.length,
  );
  places.forEach((place, i) => [globes, caps].forEach((mesh) => mesh.setMatrixAt(i, new Matrix4().setPosition(place))));
  caps.userData.rtgi = { castShadows: false };

  const [inside, outside, hearths] = [
    lightsAt(lamps, CANDLE, 10),
    lightsAt(lanterns, CANDLE, 16),
    lightsAt(fires, FIRE, 20, 0.7),
  ];
  const [tongues, advanceTongues] = plumes(fires, 36, 0.9, AdditiveBlending);
  const [wisps, advanceWisps] = plumes(
    [...chimneys, ...fires.map((fire) => fire.clone().setY(fire.y + 1.3))],
    24,
    7,
    NormalBlending,
  );

  function burn(seconds: number, night: number): void {
    glass.emissiveIntensity = 7 * night;
    for (const light of inside) light.intensity = 16 * night;
    for (const light of outside) light.intensity = 11 * night;
    hearths.forEach((light, i) => (light.intensity = 20 + 4 * noise(5 * seconds, i + 0.5)));
    advanceTongues(seconds, flame);
    advanceWisps(seconds, smoke(0.7 - 0.66 * night));
  }
  return { flames: new Group().add(globes, caps, ...inside, ...outside, ...hearths, tongues, wisps), burn };
}
