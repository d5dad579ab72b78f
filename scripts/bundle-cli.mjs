// Joins the CLI's several hundred modules into a few files, as finding and reading them took a quarter of a short command.
import { chmodSync, rmSync } from 'node:fs';
import path from 'node:path';
import { build } from 'rolldown';

const dir = 'dist/client/cli';
// Tests shorten these waits from outside.
const TIMINGS = path.resolve('dist/model/timings.js');

rmSync(path.join(dir, 'chunks'), { recursive: true, force: true });
await build({
  input: { main: path.join(dir, 'program.js') },
  platform: 'node',
  external: (id, _importer, isResolved) => (isResolved ? id === TIMINGS : !id.startsWith('.') && !id.startsWith(dir)),
  output: { dir, chunkFileNames: 'chunks/[name]-[hash].js', keepNames: true },
});
chmodSync(path.join(dir, 'main.js'), 0o755);
