import path from 'node:path';
import { parseArgs } from 'node:util';
import { unjoinOptionsSchema } from '../model/request.js';
import { type Fleet, FLEETS, type RealHub } from './arena.js';
import { type Contender, CONTENDERS, type Settings } from './contenders.js';

export const USAGE = `npm run bench -- [ROW...] [--wave N] [--results FILE] [--profiles FOLDER] [--karmadactl PROGRAM]
    [--hub KUBECONFIG --member NAME=KUBECONFIG --member NAME=KUBECONFIG --unjoin-real-members]

ROW  FLEET:BINDINGS[:CONTENDER,...]  fleets: ${FLEETS.join(', ')}; contenders: ${CONTENDERS.join(', ')}
     delete, sweep, roll             the benchmarks of those commands
     console                         how long its screens take, on a small fleet and a large one
     startup                         the CPU time of unmoor --help
     table                           only print what --results holds`;

const DEFAULT_ROWS = ['sandbox:100', 'lean:100', 'lean:1000', 'lean:10000'];
const SCRIPTS = ['delete', 'sweep', 'roll', 'console', 'startup'];

export interface Row {
  fleet: Fleet;
  bindings: number;
  contenders: Contender[];
}

export interface Plan extends Settings {
  /** The smallest first, as a fleet's workloads are only added to. */
  rows: Row[];
  scripts: string[];
  results?: string;
  real?: RealHub;
}

/** What a command line asks for. */
export function planOf(args: string[]): Plan {
  const text = { type: 'string' } as const;
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      wave: { ...text, default: '100' },
      results: text,
      profiles: text,
      karmadactl: text,
      hub: text,
      member: { ...text, multiple: true, default: [] },
      'unjoin-real-members': { type: 'boolean' },
    },
  });
  const { wave, results, profiles, karmadactl, hub } = values;
  if (!unjoinOptionsSchema.safeParse({ wave }).success) throw new Error(`"${wave}" is not a wave.`);
  const words = positionals.length > 0 ? positionals : DEFAULT_ROWS;
  const rows = words
    .filter((word) => ![...SCRIPTS, 'table'].includes(word))
    .map((word) => rowOf(word, karmadactl !== undefined))
    .sort((a, b) => a.bindings - b.bindings);
  const plan = { rows, scripts: words.filter((word) => SCRIPTS.includes(word)), wave, results, profiles, karmadactl };
  if (!rows.some(({ fleet }) => fleet === 'real')) return plan;

  const members = values.member.flatMap((given) => {
    const [, name, kubeconfig] = /^([^=]+)=(.+)$/.exec(given) ?? [];
    return name && kubeconfig ? [{ name, kubeconfig: path.resolve(kubeconfig) }] : [];
  });
  if (!hub || !karmadactl || members.length !== 2 || members[0]?.name === members[1]?.name)
    throw new Error('A real row takes --hub, --karmadactl and two of --member NAME=KUBECONFIG.');
  if (!values['unjoin-real-members'])
    throw new Error('A real row removes both members from the hub, in turn. Agree with --unjoin-real-members.');
  return { ...plan, real: { kubeconfig: path.resolve(hub), members, karmadactl } };
}

function rowOf(word: string, hasKarmadactl: boolean): Row {
  const [, fleetName, bindings, named] = /^(\w+):([1-9]\d*)(?::(.+))?$/.exec(word) ?? [];
  const fleet = FLEETS.find((name) => name === fleetName);
  if (!fleet) throw new Error(`"${word}" is not a row.`);
  const possible = CONTENDERS.filter((name) => name !== 'karmadactl' || (hasKarmadactl && fleet !== 'lean'));
  const contenders = (named?.split(',') ?? (fleet === 'lean' ? ['unmoor'] : possible)).map((name) => {
    const contender = possible.find((it) => it === name);
    if (!contender) throw new Error(`"${name}" cannot run in ${word}. These can: ${possible.join(', ')}.`);
    return contender;
  });
  return { fleet, bindings: Number(bindings), contenders };
}
