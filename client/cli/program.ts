#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { VERSION } from '../../io/user-agent.js';
import { setLoginTerminal } from '../../kube/login-terminal.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { keepHeapTight } from '../../worker/memory.js';
import { clientFor } from './client.js';
import { COMMANDS } from './commands.js';
import { EXIT } from './exit-codes.js';
import { type Flags, GLOBAL_OPTIONS } from './flags.js';
import type { Handler } from './invocation.js';
import { ServiceTerminal } from './service-terminal.js';

// Read ahead of the parser, whose own errors must be JSON too.
const terminal = new ServiceTerminal(/(^|\0)(-o|--output)[=\0]?json(\0|$)/.test(process.argv.slice(2).join('\0')));

/**
 * The signals are caught only once a command asks for this, and so heeds it. Until then they end the process at once,
 * whatever it reads or parses, and before it has started anything.
 */
function interruption(timeout?: number): () => AbortSignal {
  const controller = new AbortController();
  if (timeout !== undefined) setTimeout(() => controller.abort(), timeout).unref();
  let isCaught = false;
  return () => {
    // A second Ctrl-C ends the process at once, which a teardown survives.
    if (!isCaught) for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(name, () => controller.abort());
    isCaught = true;
    return controller.signal;
  };
}

async function invoke(program: Command, command: Command, run: Handler): Promise<number> {
  const { args } = command;
  const flags = command.optsWithGlobals<Flags>();
  if (flags.logFormat) await terminal.startLog(flags.logFormat);
  const unmoor = await clientFor(command.name(), flags, terminal.log);
  const interrupted = interruption(flags.timeout);
  try {
    return await run(
      {
        program,
        unmoor,
        terminal,
        flags,
        args,
        get signal() {
          return interrupted();
        },
      },
      args[0] ?? '',
    );
  } finally {
    await unmoor.close().catch((error: unknown) => terminal.log(`Warning: ${messageOf(error)}`, 'warn'));
  }
}

async function main(argv: string[]): Promise<number> {
  let code: number = EXIT.ok;
  const program = new Command('unmoor');
  for (const option of GLOBAL_OPTIONS) program.addOption(option);
  program
    .description('Durable, verified teardown for multi-cluster Kubernetes fleets.')
    .version(VERSION)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined })
    .exitOverride();

  for (const { usage, description, load } of COMMANDS) {
    const command = program.command(usage).description(description);
    // Only a command that is named can run or show its flags. A completion script has the flags of all.
    if (!argv.includes(command.name()) && !argv.includes('completion')) continue;
    const { options = [], choices, run } = await load();
    for (const option of options) command.addOption(option);
    if (choices) command.registeredArguments[0]?.choices(choices);
    command.action(async () => void (code = await invoke(program, command, run)));
  }
  await program.parseAsync(argv);
  return code;
}

function report(error: unknown): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.ok;
  const usage = error instanceof CommanderError;
  const text = usage && error.code === 'commander.help' ? 'Name a command.' : messageOf(error).replace(/^error: /, '');
  const message = usage ? text.replaceAll('\n', ' ') : text;
  const code = usage ? 'BadUsage' : error instanceof Refusal ? error.code : 'Failed';
  terminal.result({ error: { code, message } }, []);
  terminal.log(`unmoor: ${message}`, 'error');
  if (process.env.UNMOOR_DEBUG && error instanceof Error) terminal.note(...(error.stack ?? '').split('\n'));
  return usage || error instanceof Refusal ? EXIT.refused : EXIT.failed;
}

keepHeapTight();
setLoginTerminal(terminal);
// A reader such as `head` may leave early. That must not cut a teardown short.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
const code = await main(process.argv).catch(report);
// Flushed first: exiting cuts off what a pipe has not taken yet.
process.stdout.write('', () => process.stderr.write('', () => process.exit(code)));
