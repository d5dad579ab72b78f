import { Argument, type Command, Option } from 'commander';
import { LOG_FORMATS, type LogFormat } from '../../worker/log.js';
import type { Check } from '../doctor/check.js';
import type { AddCommand, Handler } from './commands.js';
import { completionScript, type Shell, SHELLS } from './completion.js';
import { anotherValue, metricsInputOf } from './flags.js';
import { EXIT } from './outcome.js';
import { ServiceTerminal } from './service-terminal.js';

const LONG_LIVED = ['worker', 'serve'];
const MARKS = { ok: '✓', warn: '!', fail: '✗' };

function renderChecks(checks: Check[]): string[] {
  const lines = checks.flatMap(({ name, hub, status, message }, index) => [
    ...(hub !== undefined && hub !== checks[index - 1]?.hub ? ['', `Hub ${hub}`] : []),
    `${MARKS[status]} ${name.padEnd(10)} ${message}`,
  ]);
  const count = (wanted: Check['status']): number => checks.filter(({ status }) => status === wanted).length;
  return [...lines, '', `${count('ok')} passed, ${count('warn')} warned, ${count('fail')} failed.`];
}

const doctor: Handler = async ({ terminal, flags }) => {
  const { diagnose } = await import('../doctor/index.js');
  const diagnosis = await diagnose({ ...flags, ...metricsInputOf(flags) });
  terminal.result(diagnosis, renderChecks(diagnosis.checks));
  return diagnosis.ok ? EXIT.ok : EXIT.failed;
};

/** Call it after `worker` and `serve` are added, as it gives them their log. */
export function addServiceCommands(command: AddCommand, program: Command): void {
  command('doctor', 'check Temporal, workers, permissions and metrics endpoints', doctor)
    .option('--metrics-url <url>', "a metrics page to check besides the config's (repeatable)", anotherValue)
    .option('--prometheus <url>', 'a Prometheus to check');

  command('completion', 'print a shell completion script', ({ terminal }, shell) => {
    const lines = completionScript(program, shell as Shell);
    terminal.result({ shell, script: `${lines.join('\n')}\n` }, lines);
    return Promise.resolve(EXIT.ok);
  }).addArgument(new Argument('<shell>').choices(SHELLS));

  for (const service of program.commands.filter((it) => LONG_LIVED.includes(it.name()))) {
    const format = new Option('--log-format <format>', 'json: one record a line on stderr');
    service
      .addOption(format.choices(LOG_FORMATS).default('text').env('UNMOOR_LOG_FORMAT'))
      .hook('preAction', () => ServiceTerminal.startLog(service.opts<{ logFormat: LogFormat }>().logFormat));
  }
}
