// glTF files for tests, made from three's geometries.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Document, type Material } from '@gltf-transform/core';
import {
  KHRMaterialsAnisotropy,
  KHRMaterialsClearcoat,
  KHRMaterialsIridescence,
  KHRMaterialsSheen,
  KHRMaterialsSpecular,
  KHRMaterialsUnlit,
} from '@gltf-transform/extensions';
import sharp from 'sharp';
import { PlaneGeometry, type BufferGeometry } from 'three';
import { afterAll } from 'vitest';

/** A folder that lasts as long as the test file. `save` writes into it and returns the path. */
export function scratchFolder() {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'rtgi test é-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  const at = (name: string) => path.join(folder, name);
  function save(name: string, content) {
    writeFileSync(
      at(name),
      typeof content === 'string' || ArrayBuffer.isView(content) ? content : JSON.stringify(content),
    );
    return at(name);
  }
  return { folder, at, save };
}

export function emptyModel() {
  const document = new Document();
  document.createBuffer();
  document.getRoot().setDefaultScene(document.createScene());
  return document;
}

export function addNode(document: Document) {
  const node = document.createNode();
  document.getRoot().getDefaultScene().addChild(node);
  return node;
}

export function addMesh(document: Document, { attributes, index }: BufferGeometry, material: Material) {
  const accessor = (type, { array }) =>
    document.createAccessor().setType(type).setArray(array).setBuffer(document.getRoot().listBuffers()[0]);
  const primitive = document
    .createPrimitive()
    .setAttribute('POSITION', accessor('VEC3', attributes.position))
    .setAttribute('NORMAL', accessor('VEC3', attributes.normal))
    .setAttribute('TEXCOORD_0', accessor('VEC2', attributes.uv))
    .setIndices(accessor('SCALAR', index))
    .setMaterial(material);
  addNode(document).setMesh(document.createMesh().addPrimitive(primitive));
  return primitive;
}

/** Top left, top right, bottom left, bottom right, in sRGB. */
export const QUADRANTS = [
  [255, 0, 0],
  [0, 255, 0],
  [0, 0, 255],
  [128, 128, 128],
];

export const QUADRANT_PIXELS = Uint8Array.from(
  Array.from({ length: 32 * 32 }, (_, i) => [...QUADRANTS[((i >> 4) & 1) + 2 * (i >> 9)], 255]).flat(),
);

export function quadrantImage() {
  return sharp(QUADRANT_PIXELS, { raw: { width: 32, height: 32, channels: 4 } });
}

/** A square with an image on it, unlit, that fills a square picture from the model's own camera. */
export function poster(image: Uint8Array, mimeType = 'image/png') {
  const document = emptyModel();
  const material = document
    .createMaterial()
    .setBaseColorTexture(document.createTexture('poster').setImage(image).setMimeType(mimeType))
    .setExtension('KHR_materials_unlit', document.createExtension(KHRMaterialsUnlit).createUnlit());
  const square = new PlaneGeometry(2, 2);
  // An image's top row is at v = 0 in glTF.
  square.attributes.uv.array.set([0, 0, 1, 0, 0, 1, 1, 1]);
  addMesh(document, square, material);
  addNode(document)
    .setTranslation([0, 0, 1])
    .setCamera(document.createCamera().setYFov(Math.PI / 2));
  return document;
}

/** A run-length coded Radiance file, 16 x 8, whose upper and lower halves are each one RGBE colour. */
export function hdrFile(upper: number[], lower: number[]) {
  const row = (rgbe) => [2, 2, 0, 16, ...rgbe.flatMap((byte) => [128 + 16, byte])];
  const rows = Array.from({ length: 8 }, (_, y) => row(y < 4 ? upper : lower));
  return Buffer.concat([Buffer.from('#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 8 +X 16\n'), Buffer.from(rows.flat())]);
}

export function addAccessor(document: Document, type, values, ArrayType = Float32Array) {
  return document
    .createAccessor()
    .setType(type)
    .setArray(ArrayType.from(values))
    .setBuffer(document.getRoot().listBuffers()[0]);
}

/** Adds a clip that moves `node` from one place to another in two seconds. */
export function addMove(document: Document, node, from: number[], to: number[], name = '') {
  const sampler = document
    .createAnimationSampler()
    .setInput(addAccessor(document, 'SCALAR', [0, 2]))
    .setOutput(addAccessor(document, 'VEC3', [...from, ...to]));
  const channel = document
    .createAnimationChannel()
    .setTargetNode(node)
    .setTargetPath('translation')
    .setSampler(sampler);
  document.createAnimation(name).addSampler(sampler).addChannel(channel);
}

export const lastNode = (document: Document) => document.getRoot().listNodes().at(-1);

export const matte = (document: Document, color: number[]) =>
  document
    .createMaterial()
    .setBaseColorFactor([...color, 1])
    .setMetallicFactor(0);

export const flatImage = (width: number, height: number, background = 'white') =>
  sharp({ create: { width, height, channels: 3, background } })
    .png()
    .toBuffer();

/** A white square whose material has `count` textures, each of its own image. */
export async function manyMaps(count: number) {
  const document = emptyModel();
  const material = matte(document, [1, 1, 1]).setName('paint');
  const extend = (Extension, create: string) => {
    const property = document.createExtension(Extension)[create]();
    material.setExtension(Extension.EXTENSION_NAME, property);
    return property;
  };
  const slots = [
    [material, 'BaseColor', 'MetallicRoughness', 'Normal', 'Occlusion', 'Emissive'],
    [extend(KHRMaterialsSpecular, 'createSpecular'), 'Specular', 'SpecularColor'],
    [
      extend(KHRMaterialsClearcoat, 'createClearcoat').setClearcoatFactor(0.1),
      'Clearcoat',
      'ClearcoatRoughness',
      'ClearcoatNormal',
    ],
    [extend(KHRMaterialsSheen, 'createSheen').setSheenColorFactor([0.1, 0.1, 0.1]), 'SheenColor', 'SheenRoughness'],
    [
      extend(KHRMaterialsIridescence, 'createIridescence').setIridescenceFactor(0.1),
      'Iridescence',
      'IridescenceThickness',
    ],
    [extend(KHRMaterialsAnisotropy, 'createAnisotropy').setAnisotropyStrength(0.1), 'Anisotropy'],
  ].flatMap(([owner, ...names]) => names.map((name) => [owner, name]));
  for (const [i, [owner, name]] of slots.slice(0, count).entries()) {
    const image = await flatImage(i + 1, 1, name.endsWith('Normal') ? '#8080ff' : 'white');
    owner[`set${name}Texture`](document.createTexture(name).setImage(image).setMimeType('image/png'));
  }
  addMesh(document, new PlaneGeometry(2, 2), material);
  return document;
}
