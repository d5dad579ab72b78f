import { startCli } from './cli.js';

/** A scenario's worker. It names no hub, so it works with the kubeconfig of the last command. */
export interface Worker {
  readonly log: string;
  start(stateDir: string): Promise<void>;
  stop(): Promise<void>;
  kill(): Promise<void>;
}

/** The library's worker, from environment.mjs. */
export const sharedWorker: Worker = (globalThis as any).sharedWorker;

/** `unmoor worker` itself. */
export class CliWorker implements Worker {
  private cli: ReturnType<typeof startCli>;

  get log() {
    return this.cli.output.stderr;
  }
  async start(stateDir: string) {
    this.cli = startCli(['worker'], { UNMOOR_STATE_DIR: stateDir });
  }
  async stop(signal?: NodeJS.Signals) {
    this.cli.child.kill(signal);
    await this.cli.ended;
  }
  kill() {
    return this.stop('SIGKILL');
  }
}
