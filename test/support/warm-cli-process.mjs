// Runs one command after another of the built CLI, whose modules it loads only once.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json, text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { CLI } from '../../dist/io/package-root.js';
import { followTimingsIn } from './timings.mjs';

const { exit } = process;
let output;
let count = 0;

for (const name of ['stdout', 'stderr']) {
  process[name].write = (data, done) => {
    if (output) output[name] += data;
    done?.();
    return true;
  };
}

async function runHere({ args, env, cwd }) {
  output = { stdout: '', stderr: '' };
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.argv = [process.execPath, CLI, ...args];
  followTimingsIn(env.UNMOOR_STATE_DIR ?? '');
  const code = await new Promise((resolve, reject) => {
    process.exit = resolve;
    // The query has the entry module, and only that, evaluated anew.
    import(`${pathToFileURL(CLI)}?${count++}`).catch(reject);
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal);
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error');
  const result = { code, ...output };
  output = undefined;
  return result;
}

/** For a command that comes while another runs. */
async function runBeside({ args, env, cwd }) {
  const child = spawn(process.execPath, [...process.execArgv, CLI, ...args], { env, cwd });
  child.stdin.end();
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { code, stdout, stderr };
}

process.on('disconnect', () => exit());
createServer(async (request, response) => {
  const command = await json(request);
  response.end(JSON.stringify(await (output ? runBeside : runHere)(command)));
}).listen(process.argv[2], () => process.send('listening'));
