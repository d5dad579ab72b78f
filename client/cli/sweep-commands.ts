import { type Command, InvalidArgumentError } from 'commander';
import { describe } from '../../model/reference.js';
import { GATES } from '../../model/request.js';
import { shellWord } from '../../model/shell.js';
import { type OrphanReport, Refusal, type Schedule, type SweepInput } from '../index.js';
import { type AddCommand, conclude, exitCode, type Handler, type Invocation, joinInputOf } from './commands.js';
import {
  type Flags,
  metricsInputOf,
  namesAmong,
  nonEmpty,
  parseDuration,
  withFollowFlags,
  withMetricsFlags,
} from './flags.js';
import { EXIT } from './outcome.js';
import { renderPlan, section, table } from './render.js';

interface SweepFlags extends Flags {
  minAge?: number;
  maxDeletes?: number;
  every?: number;
  cron?: string;
  timeZone?: string;
  now?: boolean;
  paused?: boolean;
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
  return Number(text);
}

function withSweepFlags(command: Command): Command {
  return withMetricsFlags(command)
    .option('--delete', 'tear the orphans down')
    .option('-l, --selector <selector>', 'also unjoin the dead clusters with these labels', nonEmpty)
    .option('--min-age <duration>', 'ignore anything younger (default: 10m)', parseDuration)
    .option('--max-deletes <n>', 'above this many orphans, a person must approve (default: 50)', wholeNumber)
    .option('--dead-after <duration>', 'how long a cluster must be down to be dead (default: 5m)', parseDuration)
    .option('--stuck-after <duration>', 'how long a deletion may hang before it is stuck (default: 5m)', parseDuration)
    .option('--concurrency <n>', 'how many teardowns move at once (default: 10)', wholeNumber)
    .option('-y, --yes', 'approve the plan, unless the brake is on, and no other gate')
    .option('--approve <gates>', `answer gates in advance: ${GATES.join(', ')}`, namesAmong(GATES));
}

export function addSweepCommands(command: AddCommand): void {
  withSweepFlags(withFollowFlags(command('sweep', "list a hub's orphans, or tear them down", sweep))).option(
    '--dry-run',
    'with --delete: print the plan and write nothing',
  );
  withSweepFlags(
    command('schedule <action> [name]', 'recurring sweeps: create, list, pause, resume or delete', schedule),
  )
    .option('--every <duration>', 'how often to sweep', parseDuration)
    .option('--cron <expression>', 'when to sweep, as five cron fields', nonEmpty)
    .option('--time-zone <name>', 'for --cron (default: UTC)', nonEmpty)
    .option('--now', 'also sweep once at once')
    .option('--paused', 'create it paused')
    .option('--reason <text>', 'why, for the receipts');
}

function sweepInputOf(flags: SweepFlags): SweepInput {
  const {
    selector,
    minAge: minAgeMs,
    maxDeletes,
    deadAfter: deadAfterMs,
    stuckAfter: stuckAfterMs,
    concurrency,
  } = flags;
  return {
    ...joinInputOf(flags),
    ...metricsInputOf(flags),
    selector,
    minAgeMs,
    maxDeletes,
    deadAfterMs,
    stuckAfterMs,
    concurrency,
  };
}

const sweep: Handler = async (invocation) => {
  const { unmoor, terminal, flags } = invocation;
  const { full = false } = flags;
  const input = sweepInputOf(flags);
  if (!flags.delete) {
    const report = await unmoor.findOrphans(input);
    terminal.result(report, renderOrphans(report, full));
    terminal.note(...section('Warning: not checked', report.unchecked.map(uncheckedLine), undefined, full));
    return flags.strict && report.unchecked.length > 0 ? EXIT.short : EXIT.ok;
  }
  if (!flags.dryRun) return exitCode(await conclude(invocation, (await unmoor.sweep(input)).id), flags);
  const planned = await unmoor.planSweep(input, { full });
  terminal.result(planned, [...renderPlan(planned, full), 'Dry run: nothing was changed.']);
  return EXIT.ok;
};

const uncheckedLine = ({ object, message }: OrphanReport['unchecked'][number]): string =>
  `${describe(object)}: ${message}`;

function renderOrphans({ orphans, spared, brake }: OrphanReport, full: boolean): string[] {
  const groups = [...new Set(orphans.map(({ reason }) => reason))].sort().flatMap((reason) => {
    const lines = orphans
      .filter((orphan) => orphan.reason === reason)
      .map(
        ({ object, message, keptBecause }) =>
          `${describe(object)}: ${message}${keptBecause ? `; --delete keeps it, as ${keptBecause}` : ''}`,
      );
    return section(reason, lines, undefined, full);
  });
  return [
    ...(groups.length > 0 ? groups : ['No orphans.']),
    ...section(
      'Not orphans',
      spared.map((entry) => `${describe(entry)}: ${entry.reason}`),
      undefined,
      full,
    ),
    ...(brake ? [`With --delete, a person must approve: ${brake}.`] : []),
  ];
}

const ACTIONS = ['create', 'list', 'pause', 'resume', 'delete'] as const;
const FOR_EVERY_ACTION = ['output', 'stateDir', 'full', 'reason', 'kubeconfig', 'context', 'config', 'hub'];

const schedule: Handler = async (invocation) => {
  const { unmoor, terminal, args } = invocation;
  const flags: SweepFlags = invocation.flags;
  const [action, name] = [ACTIONS.find((known) => known === args[0]), args[1]];
  const refuse = (message: string): Refusal => new Refusal('BadUsage', message);
  if (!action) throw refuse(`Expected one of ${ACTIONS.join(', ')} after schedule.`);
  const [misplaced] = action === 'create' ? [] : Object.keys(flags).filter((flag) => !FOR_EVERY_ACTION.includes(flag));
  if (misplaced) throw refuse(`--${misplaced.replace(/[A-Z]/g, '-$&').toLowerCase()} goes with schedule create only.`);

  if (action === 'list') {
    const items = name === undefined ? await unmoor.schedules.list() : [await unmoor.schedules.get(name)];
    terminal.result({ items }, items.length > 0 ? renderSchedules(items) : ['No schedules.']);
    return EXIT.ok;
  }
  if (name === undefined) throw refuse(`Name the schedule to ${action}.`);
  const { every: everyMs, cron, timeZone, now, paused, reason } = flags;
  const result =
    action === 'create'
      ? await unmoor.schedules.create({
          ...sweepInputOf(flags),
          name,
          everyMs,
          cron,
          timeZone,
          now,
          paused,
          delete: flags.delete,
        })
      : await (action === 'delete' ? unmoor.schedules.delete(name) : unmoor.schedules[action](name, { reason }));
  terminal.result(
    result,
    action === 'delete' ? [`Deleted ${name}. Its sweeps stay, open ones too.`] : renderSchedules([result]),
  );
  if (!result.paused && action !== 'delete') await remindOfWorker(invocation);
  return EXIT.ok;
};

async function remindOfWorker({ unmoor, terminal, flags: { stateDir } }: Invocation): Promise<void> {
  const command = `unmoor worker${stateDir ? ` --state-dir ${shellWord(stateDir)}` : ''}`;
  const where = (await unmoor.location()).embedded ? 'on this state folder' : 'for this hub';
  terminal.note(`It sweeps only while a worker runs ${where}: ${command}`);
}

function renderSchedules(schedules: Schedule[]): string[] {
  return table([
    ['NAME', 'HUB', 'WHEN', 'DOES', 'STATE', 'RUNS', 'NEXT'],
    ...schedules.map(({ name, hub, everyMs, cron, timeZone, options, paused, runs, nextRunAt }) => [
      name,
      hub,
      everyMs ? `every ${durationOf(everyMs)}` : `${cron ?? '?'} ${timeZone ?? 'UTC'}`,
      `${options.delete ? 'delete' : 'report'}${options.selector ? ` -l ${options.selector}` : ''}`,
      paused ? 'paused' : 'active',
      String(runs),
      nextRunAt ?? '-',
    ]),
  ]);
}

function durationOf(ms: number): string {
  const [unit = 's', size = 1000] =
    Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 }).find(([, it]) => ms % it === 0) ?? [];
  return `${ms / size}${unit}`;
}
