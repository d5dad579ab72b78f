// npm runs this before it packs or installs the package, and also after every `npm ci` in the checkout.
// That last one builds nothing: `npm test` and `npm run demo` do, and would otherwise build twice.
import { realpathSync } from 'node:fs';
import { installAndBuild } from './set-up.mjs';

const { npm_command: command, npm_config_local_prefix: project = '.', npm_config_global: global } = process.env;
const isOwnInstall = realpathSync(project) === realpathSync('.') && global !== 'true';
// Some versions of npm run this script whatever --ignore-scripts says.
const isWanted = process.env.npm_config_ignore_scripts !== 'true';
if (isWanted && (!isOwnInstall || ['pack', 'publish'].includes(command))) {
  // The dependencies to build with belong in this folder, wherever the package itself is going.
  for (const setting of ['global', 'prefix', 'local_prefix', 'dry_run']) delete process.env[`npm_config_${setting}`];
  installAndBuild();
}
