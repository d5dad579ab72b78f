import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

type Flags = Record<string, string | number | boolean>;

const LOG_TAIL_LINES = 8;

/** The sandbox's programs. */
export class Processes {
  private readonly children: ChildProcess[] = [];
  private readonly lasting = new Map<string, { child: ChildProcess; program: string; flags: Flags }>();
  private killed = false;

  constructor(
    private readonly directory: string,
    private readonly onFailure: (error: Error) => void,
  ) {}

  /** Starts a program that is not meant to end: if it does, the whole sandbox has failed. */
  start(name: string, program: string, flags: Flags): void {
    const child = this.spawn(name, program, flags, {});
    this.lasting.set(name, { child, program, flags });
    child.once('exit', (code, signal) => {
      const tail = readFileSync(this.logFile(name), 'utf8').trimEnd().split('\n').slice(-LOG_TAIL_LINES).join('\n');
      this.onFailure(new Error(`${name} ended (${signal ?? `exit code ${code}`}):\n${tail}`));
    });
  }

  /** Kills a program that `start` began, and returns the way to start it again. */
  async interrupt(name: string): Promise<() => void> {
    const running = this.lasting.get(name);
    if (!running) throw new Error(`The sandbox runs no ${name}.`);
    await kill(running.child);
    return () => this.start(name, running.program, running.flags);
  }

  /** Starts a program that the sandbox can do without, and returns the way to end it. */
  startStoppable(name: string, program: string, flags: Flags, env: Record<string, string>): () => Promise<void> {
    const child = this.spawn(name, program, flags, env);
    return () => kill(child);
  }

  async killAll(): Promise<void> {
    this.killed = true;
    await Promise.all(this.children.map(kill));
  }

  private logFile(name: string): string {
    return join(this.directory, `${name}.log`);
  }

  private spawn(name: string, program: string, flags: Flags, env: Record<string, string>): ChildProcess {
    if (this.killed) throw new Error('The sandbox is stopping.');
    const log = openSync(this.logFile(name), 'a');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // No inherited ETCD_* or proxy settings. A lazier garbage collector trades memory for CPU.
    const runtime = { GOGC: process.env.GOGC ?? '200', GOMAXPROCS: process.env.GOMAXPROCS };
    const child = spawn(program, args, { stdio: ['ignore', log, log], env: { ...runtime, ...env } });
    closeSync(log);
    child.once('error', (error) => this.onFailure(new Error(`Cannot run ${name}: ${error.message}`)));
    this.children.push(child);
    return child;
  }
}

/** The data is thrown away, so nothing is gained by a graceful shutdown. */
async function kill(child: ChildProcess): Promise<void> {
  if (!child.pid || child.exitCode !== null || child.signalCode !== null) return;
  await new Promise((ended) => child.removeAllListeners('exit').once('exit', ended).kill('SIGKILL'));
}
