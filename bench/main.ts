// `npm run bench -- NAME ARGS` calls `run(args)` of bench/NAME.ts.
import { readdirSync } from 'node:fs';

interface Benchmark {
  run?: (args: string[]) => Promise<void>;
}

const [name, ...args] = process.argv.slice(2);
const modules = readdirSync(new URL('.', import.meta.url)).filter((file) => file.endsWith('.js') && file !== 'main.js');

function load(file: string): Promise<Benchmark> {
  return import(`./${file}`) as Promise<Benchmark>;
}

const { run } = modules.includes(`${name}.js`) ? await load(`${name}.js`) : ({} as Benchmark);
if (run) {
  // npm runs scripts in the package's root; paths are meant from where the user typed them.
  process.chdir(process.env.INIT_CWD ?? '.');
  await run(args);
} else {
  const names: string[] = [];
  for (const file of modules) if ((await load(file)).run) names.push(file.replace(/\.js$/, ''));
  console.error(`usage: npm run bench -- <${names.join('|')}> [arguments]`);
  process.exitCode = 1;
}
