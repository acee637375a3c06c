// `npm start -- ARGS` is `rtgi ARGS`, and `npm start` is `rtgi render`.
const cli = new URL('../dist/cli/main.js', import.meta.url);
if (process.argv.length === 2) process.argv.push('render');
// npm runs scripts in the package's root; paths are meant from where the user typed them.
process.chdir(process.env.INIT_CWD ?? '.');
await import(cli.href);
