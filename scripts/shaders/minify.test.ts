import { expect, test } from 'vitest';
import { testDevice } from '../../test/support/device.js';
import { isLibrary } from './link.js';
import { minify } from './minify.js';
import { linkProgram } from './program.js';

const shortened = (declarations: string[], libraries = []) => [...minify(declarations, libraries).values()];

test('a local hides a top-level name or a built-in only within its scope', () => {
  expect(
    shortened([
      'var<private> gain:f32;',
      'fn f(step:f32)-> f32{for(var gain = gain;gain < 1.0;gain += step){let distance = distance(gain,0.5);}return gain - -step;}',
    ]),
  ).toEqual(['var<private>A:f32;', 'fn B(a:f32)->f32{for(var b=A;b<1.;b+=a){let c=distance(b,.5);}return A- -a;}']);
});

test('entry points, overrides, swizzles and libraries keep their names, and only plain numbers are written out', () => {
  const library = 'struct Light{color:vec3f}';
  expect(
    shortened(
      [
        library,
        'struct Pair{first:f32,x:f32,}',
        'override HAS_FOG = false;',
        'const ONE = 1u;',
        'const LESS = 2-1;',
        '@compute @workgroup_size(ONE)fn main(@builtin(global_invocation_id)id:vec3u){if(HAS_FOG)||(id.x > LESS){_ = Pair().first + Light().color.r;}}',
      ],
      [library],
    ),
  ).toEqual([
    library,
    'struct A{c:f32,x:f32}',
    'override HAS_FOG=false;',
    '',
    'const B=2-1;',
    '@compute@workgroup_size(1u)fn main(@builtin(global_invocation_id)a:vec3u){if(HAS_FOG)||(a.x>B){_=A().c+Light().color.r;}}',
  ]);
});

test('every shader is valid once minified, with the code for shapes and without', async () => {
  const device = await testDevice();
  const { shaders, shapeCode } = await linkProgram();
  const all = [...shaders.values()].flatMap(({ code }) => code).concat([...shapeCode.values()].flat());
  const libraries = [...shaders.values()].flatMap(({ text, code }) => (isLibrary(text) ? code : []));
  const short = minify([...new Set(all)], libraries);
  expect(shapeCode.size).toBeGreaterThan(0);
  for (const [file, { code }] of shaders) {
    for (const declarations of [code, code.flatMap((text) => shapeCode.get(text) ?? text)]) {
      const module = device.createShaderModule({
        code: Array.from(new Set(declarations), (text) => short.get(text)).join('\n'),
      });
      const { messages } = await module.getCompilationInfo();
      expect(
        messages.map(({ message }) => message),
        file,
      ).toEqual([]);
    }
  }
});
