import type { Reason } from './reasons.js';
import { type Command, type Remedy, shellLine } from './remedy.js';

// Messages and remedies are written and stored in the CLI's terms. Each other front end gets them in its own from here.

export const WORDINGS = ['cli', 'library', 'http'] as const;
export type Wording = (typeof WORDINGS)[number];

/** By which a client of the HTTP API asks for another wording than `http`. */
export const WORDING_HEADER = 'unmoor-wording';

export interface Audience {
  wording: Wording;
  /** It comes through the HTTP API, so it can give no file. */
  remote?: boolean;
}

/** Every flag that a sentence may name, and the field that it sets. */
export const FIELDS: Record<string, string> = {
  '--approve-after': 'approveAfter',
  '--concurrency': 'concurrency',
  '--config': 'config',
  '--context': 'context',
  '--cron': 'cron',
  '--dead-after': 'deadAfterMs',
  '--delete': 'delete',
  '--digest': 'digest',
  '--every': 'everyMs',
  '--hub': 'hub',
  '--include-users': 'includeUsers',
  '--keep': 'keep',
  '--keep-old': 'keepOld',
  '--keep-workloads': 'keepWorkloads',
  '--kubeconfig': 'kubeconfig',
  '--leave': 'leave',
  '--max-deletes': 'maxDeletes',
  '--max-unavailable': 'maxUnavailable',
  '--member-context': 'memberContext',
  '--member-kubeconfig': 'memberKubeconfig',
  '--metrics-url': 'metricsUrls',
  '--min-age': 'minAgeMs',
  '--movable-only': 'movableOnly',
  '--not-after': 'notAfter',
  '--only': 'only',
  '--only-dead': 'onlyDead',
  '--order-by': 'orderBy',
  '--prometheus': 'prometheusUrl',
  '--reason': 'reason',
  '--recursive': 'recursive',
  '--require-approval': 'requireApproval',
  '--restart-controller': 'restartController',
  '--restore': 'restore',
  '--soak': 'soakMs',
  '--state-dir': 'stateDir',
  '--stop-first': 'stopFirst',
  '--stuck-after': 'stuckAfterMs',
  '--take-over': 'takeOver',
  '--time-zone': 'timeZone',
  '--wave': 'wave',
  '--worker': 'worker',
};

/** What takes the place of a flag that only the server can be given. */
const ON_THE_SERVER: Record<string, string> = {
  '--config': "the server's config",
  '--context': "the hub's context in the server's config",
  '--kubeconfig': "a kubeconfig for the hub in the server's config",
  '--member-kubeconfig': "a kubeconfig for the member in the server's config",
  '--state-dir': "the server's state folder",
  '--worker': "the server's own worker",
};

const REPETITIONS: Record<Wording, string> = { cli: 'command', library: 'call', http: 'request' };
/** What is in quotes is somebody else's words, and is matched only to be left alone. */
const TERMS = /"[^"]*"|(?<![\w-])--[a-z][a-z-]*|\bunmoor (unjoin|delete)\b|(?<=\b[Rr]epeat (?:the|its) )command\b/g;

export function sentenceFor({ wording, remote }: Audience, sentence: string): string {
  return sentence.replace(TERMS, (term, verb?: string) => {
    if (verb) return commandFor(wording, { argv: ['unmoor', verb] });
    if (term === 'command') return REPETITIONS[wording];
    const field = wording === 'cli' ? undefined : FIELDS[term];
    return (remote ? ON_THE_SERVER[term] : undefined) ?? (field ? `\`${field}\`` : term);
  });
}

/** The call or request that does what the command does. */
function commandFor(wording: Wording, command: Command): string {
  const [program, verb = '', subject, ...rest] = command.argv;
  if (wording === 'cli' || program !== 'unmoor') return shellLine(command);
  if (verb === 'exec') return `in ${subject}, ${shellLine({ ...command, argv: rest.slice(1) })}`;
  if (verb === 'override')
    return wording === 'http'
      ? `POST /v1/teardowns/${subject}/override {"reason":"WHY"}`
      : `override(${JSON.stringify(subject)}, {"reason":"WHY"})`;
  if (verb === 'resume' || verb === 'unpause')
    return wording === 'http' ? `POST /v1/teardowns/${subject}/${verb}` : `${verb}(${JSON.stringify(subject)})`;

  const [dryRun, full, takeOver] = ['--dry-run', '--full', '--take-over'].map((it) => rest.includes(it) || undefined);
  const namespace = rest[0] === '-n' ? rest[1] : undefined;
  // A word that no field carries, such as the hub's kubeconfig, must not be lost.
  if (rest.length > [dryRun, full, takeOver].filter(Boolean).length + (namespace ? 2 : 0)) return shellLine(command);
  const input = { [verb === 'unjoin' ? 'cluster' : 'object']: subject, namespace, takeOver };
  if (wording === 'library') {
    const given = [...(subject ? [input] : []), ...(full ? [{ full }] : [])].map((it) => JSON.stringify(it));
    return `${dryRun ? 'planDelete' : verb}(${given.join(', ')})`;
  }
  if (verb === 'why') return `POST /v1/why ${JSON.stringify(input)}`;
  return `POST /v1/teardowns${full ? '?full=true' : ''} ${JSON.stringify({ kind: verb, ...input, dryRun })}`;
}

function remedyFor(audience: Audience, { remedy, command }: Remedy): string {
  if (!command) return sentenceFor(audience, remedy);
  const advice = remedy.split(shellLine(command)).map((part) => sentenceFor(audience, part));
  return advice.join(commandFor(audience.wording, command));
}

/** Where a result has sentences that advise. A receipt is a record, and reads the same to everyone. */
const PARTS = ['teardown', 'items', 'plan', 'risks', 'gate', 'objects', 'blockers', 'failure', 'calledOff', 'orphans'];
const SENTENCES = ['brake', 'keptBecause', 'notes'];
/** The reasons whose message advises too. Any other may quote a cluster or a person, and stays as it is. */
const ADVISING: unknown[] = [
  'AlreadyRunsElsewhere',
  'Claimed',
  'ConflictingChoice',
  'DeletedAfterLeave',
  'KeepMatchesNothing',
  'LeaveMatchesNothing',
  'MemberAlive',
  'MemberNotVisible',
  'NeedsUnknown',
  'NoMemberAccess',
  'NoRecord',
  'Protected',
  'StopFirst',
  'StopFirstMatchesNothing',
  'StopUnseen',
] satisfies Reason[];

/** A teardown, an explanation, a list of orphans, or whatever holds those. */
export function resultFor<T>(audience: Audience, result: T): T {
  if (typeof result === 'string') return sentenceFor(audience, result) as T;
  if (typeof result !== 'object' || !result) return result;
  if (Array.isArray(result)) return result.map((item: unknown) => resultFor(audience, item)) as T;
  const worded = { ...result } as Record<string, unknown>;
  for (const key of [...PARTS, ...SENTENCES]) if (key in worded) worded[key] = resultFor(audience, worded[key]);
  if ('message' in worded && ADVISING.includes(worded.reason ?? worded.code))
    worded.message = resultFor(audience, worded.message);
  if ('remedy' in result) worded.remedy = remedyFor(audience, result as Remedy);
  return worded as T;
}
