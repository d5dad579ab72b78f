import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const LOG_TAIL_LINES = 8;

/** The sandbox's programs. None is meant to end, so one that does is a failure of the whole sandbox. */
export class Processes {
  private readonly children: ChildProcess[] = [];
  private killed = false;

  constructor(
    private readonly directory: string,
    private readonly onFailure: (error: Error) => void,
  ) {}

  start(name: string, program: string, flags: Record<string, string | number | boolean>): void {
    if (this.killed) throw new Error('The sandbox is stopping.');
    const logFile = join(this.directory, `${name}.log`);
    const log = openSync(logFile, 'a');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // No inherited ETCD_* or proxy settings. A lazier garbage collector trades memory for CPU.
    const child = spawn(program, args, { stdio: ['ignore', log, log], env: { GOGC: '200' } });
    closeSync(log);
    child.once('error', (error) => this.onFailure(new Error(`Cannot run ${name}: ${error.message}`)));
    child.once('exit', (code, signal) => {
      const tail = readFileSync(logFile, 'utf8').trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
      this.onFailure(new Error(`${name} ended (${signal ?? `exit code ${code}`}):\n${tail}`));
    });
    this.children.push(child);
  }

  /** The data is thrown away, so nothing is gained by a graceful shutdown. */
  async killAll(): Promise<void> {
    this.killed = true;
    const running = this.children.filter((child) => child.pid && child.exitCode === null && child.signalCode === null);
    await Promise.all(
      running.map(
        (child) => new Promise((ended) => child.removeAllListeners('exit').once('exit', ended).kill('SIGKILL')),
      ),
    );
  }
}
