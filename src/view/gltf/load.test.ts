import { KHRMaterialsPBRSpecularGlossiness, KHRTextureBasisu, KHRTextureTransform } from '@gltf-transform/extensions';
import sharp from 'sharp';
import * as ktx from 'three/addons/libs/ktx-parse.module.js';
import { PlaneGeometry } from 'three/webgpu';
import { describe, expect, test } from 'vitest';
import { colorAt, largestDifference, linearFromByte, quadrantsOf } from '../../../test/support/images.js';
import * as models from '../../../test/support/models.js';
import { io, openViews } from '../../../test/support/views.js';
import { loadView } from '../../node/index.js';
import { deviceOf } from '../../node/renderer.js';
import { checkDeviceLimits } from './device-limits.js';
import { MAX_NODE_DEPTH } from './hierarchy.js';

const { renderer, save, open, draw } = await openViews();
const { limits } = deviceOf(renderer);
const asset = { version: '2.0' };
const lit = { camera: { position: [0, 0, 1], target: [0, 0, 0], fov: 90 }, sun: { toward: [1, 0, 1], intensity: 3 } };
const materialOf = ({ scene }) => scene.getObjectByProperty('isMesh', true).material;
const png = await models.quadrantImage().png().toBuffer();
const textureOf = (model, image, name = '') => model.createTexture(name).setImage(image).setMimeType('image/png');

/** A lit square that fills the picture of `lit`. */
function square(dress) {
  const model = models.poster(png);
  const [material] = model.getRoot().listMaterials();
  material.setExtension('KHR_materials_unlit', null).setBaseColorTexture(null).setName('paint');
  dress(material, model, model.getRoot().listMeshes()[0].setName('sheet').listPrimitives()[0]);
  return model;
}

describe('a specular-glossiness material', () => {
  const glossy = (dress) =>
    square((material, model) => {
      const extension = model
        .createExtension(KHRMaterialsPBRSpecularGlossiness)
        .setRequired(true)
        .createPBRSpecularGlossiness();
      material.setExtension('KHR_materials_pbrSpecularGlossiness', extension);
      dress(extension, model);
    });

  test.each([
    ['paint', [0.8, 0.1, 0.1], [0.04, 0.04, 0.04], [0.8, 0.1, 0.1], 0],
    ['gold', [0, 0, 0], [1, 0.77, 0.34], [1, 0.77, 0.34], 1],
  ])('of %s looks like its metallic-roughness twin', async (_, diffuse, specular, base, metal) => {
    const stage = await open(
      glossy((own) =>
        own
          .setDiffuseFactor([...diffuse, 1])
          .setSpecularFactor(specular)
          .setGlossinessFactor(0.4),
      ),
      lit,
    );
    const twin = square((material) =>
      material
        .setBaseColorFactor([...base, 1])
        .setMetallicFactor(metal)
        .setRoughnessFactor(0.6),
    );
    expect(stage.warnings).toEqual([]);
    expect(largestDifference((await draw(stage)).data, (await draw(await open(twin, lit))).data)).toBeLessThan(0.01);
  });

  // The left half is a matte dielectric, and the right half is polished gold.
  const halves = (left, right) =>
    sharp(Uint8Array.from(Array.from({ length: 64 }, (_, i) => (i % 8 < 4 ? left : right)).flat()), {
      raw: { width: 8, height: 8, channels: 4 },
    })
      .png()
      .toBuffer();
  const texelOf = ({ image }, u, v) =>
    [...image.data.subarray(4 * (v * image.height * image.width + u * image.width))].slice(0, 4);

  test('with textures is converted texel by texel, upright', async () => {
    const specular = await halves([56, 56, 56, 0], [255, 226, 155, 255]);
    const stage = await open(
      glossy((own, model) =>
        own
          .setDiffuseTexture(textureOf(model, png))
          .setSpecularGlossinessTexture(textureOf(model, specular))
          .setGlossinessFactor(0.8),
      ),
    );
    const { map, roughnessMap, metalnessMap, color, roughness, metalness } = materialOf(stage);
    expect([metalnessMap, color.r, roughness, metalness]).toEqual([roughnessMap, 1, 1, 1]);
    const found = [texelOf(map, 0.25, 0.25), texelOf(map, 0.25, 0.75), texelOf(map, 0.75, 0.25)];
    expect(
      largestDifference(found, [
        [255, 0, 0, 255],
        [0, 0, 255, 255],
        [255, 226, 155, 255],
      ]),
    ).toBeLessThan(3);
    const finishes = [0.25, 0.75].map((u) => texelOf(roughnessMap, u, 0.25).slice(1, 3));
    expect(
      largestDifference(finishes, [
        [255, 0],
        [51, 255],
      ]),
    ).toBeLessThan(3);
  });

  test('whose two textures are mapped differently keeps its colours, and says what is lost', async () => {
    const specular = await halves([56, 56, 56, 0], [56, 56, 56, 255]);
    const stage = await open(
      glossy((own, model) => {
        own.setDiffuseTexture(textureOf(model, png)).setSpecularGlossinessTexture(textureOf(model, specular));
        own
          .getSpecularGlossinessTextureInfo()
          .setExtension(
            'KHR_texture_transform',
            model.createExtension(KHRTextureTransform).createTransform().setScale([3, 3]),
          );
      }),
    );
    expect(stage.warnings).toEqual([expect.stringMatching(/"paint".*only the glossiness/)]);
    expect(materialOf(stage)).toMatchObject({ map: { width: 32 }, roughnessMap: { repeat: { x: 3 } }, metalness: 0 });
  });
});

describe('textures', () => {
  test('over 8192 pixels a side are scaled down', async () => {
    const stage = await open(
      models.poster(
        await models.quadrantImage().resize(16384, 64, { fit: 'fill', kernel: 'nearest' }).png().toBuffer(),
      ),
    );
    expect([materialOf(stage).map.width, materialOf(stage).map.height, stage.warnings]).toEqual([8192, 32, []]);
  });

  test('of all the models in a view share a budget, and keep the colour under zero alpha', async () => {
    const pixels = models.QUADRANT_PIXELS.map((byte, i) => (i % 4 === 3 ? 0 : byte));
    const small = sharp(pixels, { raw: { width: 32, height: 32, channels: 4 } });
    const large = await sharp(await small.removeAlpha().png().toBuffer())
      .resize(512, 512)
      .ensureAlpha(0)
      .png()
      .toBuffer();
    const src = save('large.glb', await io.writeBinary(models.poster(large)));
    const sides = async (count) => {
      const stage = await open(
        models.emptyModel(),
        { models: Array(count).fill({ src }) },
        { textureBudgetBytes: 1.5 * 2 ** 20 },
      );
      return { stage, side: materialOf(stage).map.width };
    };
    expect((await sides(1)).side).toBe(512);
    const { stage, side } = await sides(3);
    expect([side, stage.warnings]).toEqual([256, [expect.stringMatching(/large\.glb: .*4 MiB.*scaled down to 256/)]]);
    const expected = models.QUADRANTS.map((color) => color.map(linearFromByte));
    expect(largestDifference(quadrantsOf(await draw(stage)), expected)).toBeLessThan(0.02);
  });

  test('in KTX2 start at a smaller mipmap, or are refused if they have none', async () => {
    function compressed(sides) {
      const levels = sides.map((side) => ({
        levelData: new Uint8Array(4 * side * side).fill(255),
        uncompressedByteLength: 4 * side * side,
      }));
      const header = {
        vkFormat: ktx.VK_FORMAT_R8G8B8A8_SRGB,
        pixelWidth: 256,
        pixelHeight: 256,
        levelCount: sides.length,
      };
      const model = models.poster(ktx.write({ ...ktx.createDefaultContainer(), ...header, levels }), 'image/ktx2');
      model.createExtension(KHRTextureBasisu).setRequired(true);
      return open(model, undefined, { textureBudgetBytes: 100_000 });
    }
    const stage = await compressed([256, 128, 64, 32, 16, 8, 4, 2, 1]);
    expect(materialOf(stage).map.width).toBe(128);
    expect(colorAt(await draw(stage), 0.5, 0.5)).toEqual([1, 1, 1]);
    await expect(compressed([256])).rejects.toThrow(/model\.glb: the textures take .* the limit is/);
  });
});

describe("the adapter's limits", () => {
  const morphing = (count) =>
    square((material, model, primitive) => {
      const offsets = models.addAccessor(model, 'VEC3', Array(4).fill([0, 0, 0]).flat());
      material.setEmissiveFactor([1, 1, 1]);
      for (let i = 0; i < count; i++)
        primitive.addTarget(model.createPrimitiveTarget().setAttribute('POSITION', offsets));
    });

  test('are asked for, so as many morph targets as it can hold are drawn', async () => {
    expect(limits.maxTextureArrayLayers).toBe((await navigator.gpu.requestAdapter()).limits.maxTextureArrayLayers);
    expect(colorAt(await draw(await open(morphing(limits.maxTextureArrayLayers), {})), 0.5, 0.5)).toEqual([1, 1, 1]);
  });

  test('are named, with the model and the part', async () => {
    const most = limits.maxTextureArrayLayers;
    await expect(open(morphing(most + 1))).rejects.toThrow(
      `model.glb: the mesh "sheet" has ${most + 1} morph targets, and this device's limit is ${most}`,
    );
    const { scene } = await open(await models.manyMaps(15));
    const few = { maxSamplersPerShaderStage: 16, maxSampledTexturesPerShaderStage: 48, maxVertexBuffers: 0 };
    expect(() => checkDeviceLimits(scene, few, true)).toThrow(
      /the material "paint" has 15 textures, .* limit is 14 \(maxSamplers/,
    );
    expect(() => checkDeviceLimits(scene, few, false)).toThrow(/the mesh .* vertex buffers, .* limit is 0/);
  });
});

describe('a valid file past a limit is not called invalid', () => {
  async function chain(depth) {
    const model = models.emptyModel();
    models.addMesh(model, new PlaneGeometry(), null);
    const { json, resources } = await io.writeJSON(model);
    json.buffers[0].uri = `data:;base64,${Buffer.from(Object.values(resources)[0]).toString('base64')}`;
    return {
      ...json,
      nodes: Array.from({ length: depth }, (_, i) => (i < depth - 1 ? { children: [i + 1] } : { mesh: 0 })),
    };
  }

  test('a deep hierarchy', async () => {
    expect((await draw(await open(await chain(MAX_NODE_DEPTH)))).data.some((value) => value > 0.6)).toBe(true);
    await expect(open(await chain(50_000))).rejects.toThrow(
      /gltf: its node hierarchy is 50000 levels deep, and the limit is/,
    );
    await expect(open({ asset, nodes: [{ children: [1] }, { children: [0] }] })).rejects.toThrow(
      /not valid glTF 2\.0: .*own ancestor/,
    );
  });

  test('an accessor of zeros that would fill the memory', async () => {
    const accessors = [{ count: 2e9, type: 'VEC3', componentType: 5126 }];
    await expect(open({ asset, accessors })).rejects.toThrow(/gltf: its geometry takes 22\.4 GiB/);
  });

  test('glTF 1', () => expect(open({ asset: { version: '1.0' } })).rejects.toThrow(/gltf: it is glTF 1\.0/));

  test.each(['view.json', 'model.gltf'])('%s in UTF-16', async (name) => {
    const texts = ['\uFEFF{"models":[]}', '{"models":[]}'].map((text) => Buffer.from(text, 'utf16le'));
    for (const bytes of [...texts, ...texts.map((text) => Buffer.from(text).swap16())])
      await expect(loadView(save(name, bytes), renderer)).rejects.toThrow(
        `${name}: its text is UTF-16: save it as UTF-8`,
      );
  });
});
