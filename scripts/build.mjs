import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
try {
  execFileSync(process.execPath, [tsc], { stdio: 'inherit' });
} catch {
  process.exit(1);
}
await import('./bundle-cli.mjs');

// Bundled here, as bundling at start would make every worker several times slower to start.
const workflowsPath = path.resolve('dist/workflows/index.js');
const workflowInterceptorModules = [path.resolve('dist/workflows/engine/signing.js')];
const { code } = await bundleWorkflowCode({
  workflowsPath,
  workflowInterceptorModules,
  logger: new DefaultLogger('ERROR'),
  // Stack traces need only the positions, and a worker holds several copies of the bundle.
  webpackConfigHook: (config) => ({ ...config, devtool: 'inline-nosources-source-map' }),
});
writeFileSync('dist/workflows/bundle.js', code);

await import('./build-console.mjs');
