import { expect, test } from 'vitest';
import { sourceOf, provideShapeCode } from '../../src/gpu/kernel.js';
import { expandTable, PHRASES, rowsOf, tableOf, withBindingNumbers } from '../../src/gpu/shader-tables.js';
import { testDevice } from '../../test/support/device.js';
import { contractTable } from './contract.js';
import { minify, minifyProgram } from './minify.js';
import { linkProgram } from './program.js';
import { Tables } from './tables.js';

const program = await linkProgram();

const shortened = (declarations: string[], hostNames = []) => [...minify(declarations, new Set(hostNames)).values()];

test('a local hides a top-level name or a built-in only within its scope', () => {
  expect(
    shortened([
      'var<private> gain:f32;',
      'fn f(step:f32)-> f32{for(var gain = gain;gain < 1.0;gain += step){let distance = distance(gain,0.5);}return gain - -step;}',
    ]),
  ).toEqual(['var<private>A:f32;', 'fn B(a:f32)->f32{for(var b=A;b<1.;b+=a){let c=distance(b,.5);}return A- -a;}']);
});

test('entry points, overrides, swizzles and what the host names keep their names, and only plain numbers are written out', () => {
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
      ['Light', 'color'],
    ),
  ).toEqual([
    library,
    'struct A{a:f32,x:f32}',
    'override HAS_FOG=false;',
    '',
    'const B=2-1;',
    '@compute@workgroup_size(1u)fn main(@builtin(global_invocation_id)a:vec3u){if(HAS_FOG)||(a.x>B){_=A().a+Light().color.r;}}',
  ]);
});

test('members share a name unless a struct has both, and a binding says what the host calls it', () => {
  expect(shortened(['struct P{left:f32,a:f32}', 'struct Q{top:f32,left:f32}', 'var<uniform> quad:Q;'])).toEqual([
    'struct A{b:f32,a:f32}',
    'struct B{a:f32,b:f32}',
    'var<uniform>C:B;//quad',
  ]);
});

test('a table leaves out the names that count up, and gets them back', () => {
  const rows = ['const Z=1;', 'var A0:sampler;//a', 'fn B0(a:f32){let b=a.c+Z;var c=b;}', 'fn B0(a:u32){}'];
  const contracted = contractTable(rows);
  expect(contracted[0].replace(/[^]/g, (mark) => PHRASES[mark] ?? mark)).toBe(
    'const #=1;\nvar #:sampler;//a\nfn #($:f32){?a.c+Z;var $=b;}\nfn B0($:u32){}',
  );
  expect(contracted[0]).not.toContain('f32');
  expect(contracted[1]).toBe(25);
  expect(expandTable(...contracted)).toEqual(rows);
});

test('a listed row brings those that it uses, and decides what a shared name means', () => {
  const rows = ['const A=1;', 'const A=2;', 'struct B{A:f32}', 'fn C(){_=A;}', 'fn D(a:B){C();}', 'fn E(a:B){_=a.A;}'];
  const taken = (...listed) => rowsOf([tableOf(rows), listed]).map((row) => rows.indexOf(row));
  expect([taken(4), taken(4, 0), taken(5)]).toEqual([
    [4, 2, 3, 1],
    [4, 0, 2, 3],
    [5, 2],
  ]);
});

test('each shader gets exactly its own declarations from the tables, minified or not', () => {
  for (const each of [program, minifyProgram(program)]) {
    const tables = new Tables(each);
    for (const [file, { code }] of each.shaders)
      expect(tables.select(file, code).rows.toSorted(), file).toEqual(code.toSorted());
  }
});

test("a library keeps only the names that the host's own WGSL has", () => {
  const { code } = minifyProgram(program).shaders.get('shading/surface.wesl');
  expect(code.join()).toContain('fn unpackSurface(');
  expect(code.join()).not.toContain('directionFromOctahedral');
});

test('every shader is valid once minified, with the code for shapes and without', async () => {
  const device = await testDevice();
  const { shaders, shapeCode } = minifyProgram(program);
  expect(shapeCode.size).toBeGreaterThan(0);
  provideShapeCode(shapeCode);
  for (const [file, { code }] of shaders) {
    for (const HAS_SHAPES of [false, true]) {
      const module = device.createShaderModule({ code: sourceOf({ code: withBindingNumbers(code) }, { HAS_SHAPES }) });
      const { messages } = await module.getCompilationInfo();
      expect(
        messages.map(({ message }) => message),
        file,
      ).toEqual([]);
    }
  }
});
