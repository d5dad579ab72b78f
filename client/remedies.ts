import path from 'node:path';
import { type Config, findConfig } from '../config/config-file.js';
import { sourceOf } from '../config/configured-clusters.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { Refusal } from '../model/refusal.js';
import { type Command, type Remedy, shellLine } from '../model/remedy.js';
import type { Teardown } from '../model/teardown.js';

const ON_A_HUB = ['unjoin', 'drain', 'uncordon', 'roll', 'replace', 'sweep'];

/** Words to put before a command, and flags to add to it. */
interface Addition {
  before?: string[];
  flags: string[];
}

/** How a command reaches, from this shell, what a remedy is about. */
export interface Whereabouts {
  /** For unmoor: the hub, and the state folder or server. */
  hub: Addition;
  state: string[];
  /** For `unmoor exec`. Unset if that cannot be run from here. */
  members?: string[];
  /** For kubectl: the hub's kubeconfig or a member's, if it is known. */
  kubeconfigOf: (member?: string) => KubeconfigSource | undefined;
}

export interface LocalAccess {
  /** Without a source, this state folder has never reached it. */
  hub: { name: string; source?: KubeconfigSource };
  config?: string;
  stateDir?: string;
  /** The kubeconfig that was given for some member. */
  member?: KubeconfigSource;
  /** Those that are known to reach that very member. */
  members?: (name: string) => KubeconfigSource | undefined;
}

export function locally({ hub, config, stateDir, member, members }: LocalAccess): Whereabouts {
  const all = readableConfig(config);
  const configured = all?.hubs[hub.name];
  const source = hub.source ?? (configured && sourceOf(configured));
  const { kubeconfig, context = source?.context } = configured ?? {};
  const isConfigured = all && configured && kubeconfig === source?.files[0] && context === source?.context;
  const [file, ...more] = member?.files ?? [];
  return {
    hub: isConfigured ? { flags: ['--config', all.file, '--hub', hub.name] } : additionFor(source ?? { files: [] }),
    state: stateDir ? ['--state-dir', path.resolve(stateDir)] : [],
    members: [
      // Several files are the hub's own.
      ...(file && more.length === 0 ? ['--member-kubeconfig', file] : []),
      ...(member?.context ? ['--member-context', member.context] : []),
    ],
    kubeconfigOf: (name) => (name ? members?.(name) : source),
  };
}

/** A mistake in it must not keep a teardown from being shown. */
export function readableConfig(file?: string): Config | undefined {
  try {
    return findConfig(file);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

/** A caller of the HTTP API has kubeconfigs of its own, if any. */
export function remotely(server: string, hub?: string): Whereabouts {
  return { hub: { flags: hub ? ['--hub', hub] : [] }, state: ['--server', server], kubeconfigOf: () => undefined };
}

function additionFor({ files, context }: KubeconfigSource): Addition {
  const flags = context && files.length > 0 ? ['--context', context] : [];
  if (files.length > 1) return { before: ['env', `KUBECONFIG=${files.join(path.delimiter)}`], flags };
  return { flags: [...files.flatMap((file) => ['--kubeconfig', file]), ...flags] };
}

function add(argv: string[], { before = [], flags }: Addition): string[] {
  const at = argv.findIndex((word) => word.startsWith('-'));
  return [...before, ...argv.toSpliced(at < 0 ? argv.length : at, 0, ...flags)];
}

function locate({ argv }: Command, { hub, state, members, kubeconfigOf }: Whereabouts): string[] {
  const [program, verb = '', member] = argv;
  const isExec = program === 'unmoor' && verb === 'exec';
  if (program === 'kubectl' || isExec) {
    const source = kubeconfigOf(isExec ? member : undefined);
    if (source) return add(argv.slice(argv.indexOf('kubectl')), additionFor(source));
    return isExec && members ? add(argv, { ...hub, flags: [...hub.flags, ...members] }) : argv;
  }
  if (ON_A_HUB.includes(verb)) return add(argv, { ...hub, flags: [...hub.flags, ...state] });
  if (verb === 'delete' || verb === 'why')
    return add(argv, { ...hub, flags: [...hub.flags, ...(members ?? []), ...state] });
  return add(argv, { flags: state });
}

/** The same blockers, with commands that run as they are printed. */
export function located<T extends Remedy>(blockers: T[], where: Whereabouts): T[] {
  return blockers.map((blocker) => {
    const { remedy, command: plain } = blocker;
    if (!plain) return blocker;
    const command = { ...plain, argv: locate(plain, where) };
    return { ...blocker, remedy: remedy.replace(shellLine(plain), () => shellLine(command)), command };
  });
}

export function hasCommands({ blockers, items = [] }: Teardown): boolean {
  return blockers.some(({ command }) => command) || items.some(hasCommands);
}

export function locatedIn(teardown: Teardown, where: Whereabouts): Teardown {
  const { blockers, items } = teardown;
  return {
    ...teardown,
    blockers: located(blockers, where),
    ...(items && { items: items.map((item) => locatedIn(item, where)) }),
  };
}
