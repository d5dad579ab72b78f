import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { build } from 'vite';

// Any other value would ship React's development build.
process.env.NODE_ENV = 'production';
const outDir = path.resolve('dist/console');
await build({
  root: 'console',
  configFile: false,
  envDir: false,
  logLevel: 'error',
  // The content security policy admits no data: URL.
  build: { outDir, emptyOutDir: true, assetsInlineLimit: 0, license: { fileName: 'licenses.md' } },
});

for (const name of readdirSync(outDir, { recursive: true }).filter((it) => /\.(js|css)$/.test(it))) {
  const file = path.join(outDir, name);
  writeFileSync(`${file}.br`, brotliCompressSync(readFileSync(file)));
  writeFileSync(`${file}.gz`, gzipSync(readFileSync(file)));
}
