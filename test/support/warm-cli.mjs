// Loading the CLI costs more than most of its commands do, so each jest worker keeps a process that has it loaded.
import { fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { URL } from 'node:url';

let started;

/** The socket of that process, which starts at the first call, with these flags of Node. */
export function warmCliSocket(execArgv) {
  return (started ??= start(execArgv));
}

async function start(execArgv) {
  const socket = path.join(process.env.UNMOOR_TEST_SANDBOXES, `${randomUUID().slice(0, 8)}.sock`);
  const child = fork(new URL('warm-cli-process.mjs', import.meta.url), [socket], {
    execArgv,
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  child.once('exit', () => (started = undefined));
  await once(child, 'message');
  // It ends with this process, and does not keep that alive.
  for (const handle of [child, child.channel]) handle.unref();
  return socket;
}

/** Gives the command's `code`, `stdout` and `stderr`. */
export async function runOn(socketPath, args, env) {
  const asking = request({ socketPath, method: 'POST', agent: false });
  asking.end(JSON.stringify({ args, env, cwd: process.cwd() }));
  const [response] = await once(asking, 'response');
  return json(response);
}
