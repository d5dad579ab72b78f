import { fork } from 'node:child_process';
import { once } from 'node:events';
import { URL } from 'node:url';

/** One worker process for all the files of a jest worker. A new one would take each file's time to load and warm up. */
export class SharedWorker {
  /** What it has logged for the current state folder. */
  log = '';
  #child;

  async start(stateDir) {
    this.log = '';
    this.#child ??= this.#fork();
    await this.#tell({ stateDir });
  }

  async stop() {
    if (this.#child) await this.#tell({});
  }

  async kill() {
    const ended = once(this.#child, 'exit');
    this.#child.kill('SIGKILL');
    await ended;
  }

  #fork() {
    const child = fork(new URL('shared-worker-process.mjs', import.meta.url), {
      execArgv: ['--min-semi-space-size=16', '--initial-old-space-size=256'],
      env: { ...process.env, KUBECONFIG: '', TEMPORAL_ADDRESS: '' },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    child.stderr.on('data', (data) => (this.log += data));
    child.once('exit', () => (this.#child = undefined));
    // It ends with this process, and does not keep that alive.
    for (const handle of [child, child.stderr, child.channel]) handle.unref();
    return child;
  }

  #tell(message) {
    return new Promise((resolve, reject) => {
      const failed = () => reject(new Error(`The shared worker has ended: ${this.log}`));
      this.#child.once('exit', failed).once('message', () => resolve(this.#child.off('exit', failed)));
      this.#child.send(message);
    });
  }
}
