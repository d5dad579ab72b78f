import { installAndBuild, run } from './set-up.mjs';

installAndBuild();
run(process.execPath, 'dist/client/cli/main.js', 'demo', ...process.argv.slice(2));
