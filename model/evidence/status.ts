import { groupKind, type Kind } from '../reference.js';
import { isCustom } from '../roles.js';
import type { Count } from './facts.js';
import { isRecord } from './traits.js';

/** What is kept of a copy's status. A custom kind's is its own, so a field of another type counts as absent. */
export interface Status {
  replicas?: Count;
  conditions?: Record<string, boolean>;
  /** What else it says of itself, unless that is ill: its phases and its true conditions. */
  signs?: string[];
  /** What it says of its work: `succeeded` and `failed` are ends, and `timed` is set if it says when. */
  progress?: 'active' | 'succeeded' | 'failed' | 'other';
  /** Its phase is one that a service would hardly have. */
  saysFinished?: boolean;
  timed?: boolean;
  activeJobs?: number;
  observedGeneration?: number;
  isEmpty: boolean;
}

const REPLICATED = new Set(['apps/Deployment', 'apps/StatefulSet', 'apps/ReplicaSet', '/ReplicationController']);
export const isReplicated = (kind: Kind): boolean => REPLICATED.has(groupKind(kind));
export const isPerNode = (kind: Kind): boolean => kind.kind === 'DaemonSet';

const READY_COUNT = /^(ready|available)(\w*Replicas|Instances|Pods|Nodes|Members|Workers)?$|^numberReady$/;
const READY_CONDITIONS = new Set(['Ready', 'Available', 'Healthy', 'Programmed']);
const READY_WORD = /^(ready|healthy|available)$/i;
const ACTIVE_WORD = /^(running|pending|progressing|inprogress|starting|submitted|reconciling|restarting|suspended)$/i;
const SUCCESS_WORD = /^(succeeded|successful|success|completed?|finished|done)$/i;
const FAILURE_WORD = /^(failed|partiallyfailed|error|aborted|terminated|cancell?ed|stopped)$/i;
const ILL = /degraded|fail|error|stalled|progress|reconciling|pending|paused|suspended|unknown|not|invalid/i;
const END_TIME = /^(completion|completed|finish|finished|end|termination)(At|Time|Timestamp)$/;

const TAKEN_UP = 'taken up by a controller';

const numberOf = (value: unknown): number | undefined => (typeof value === 'number' ? value : undefined);

export function readStatus(kind: Kind, raw: unknown): Status {
  const status = isRecord(raw) ? raw : {};
  const base = { observedGeneration: numberOf(status.observedGeneration), isEmpty: Object.keys(status).length === 0 };
  if (isReplicated(kind) || groupKind(kind) === 'apps/DaemonSet') {
    // Zeros are left out of a status.
    const count = (...fields: string[]): number => fields.map((it) => numberOf(status[it])).find(Boolean) ?? 0;
    const ready = count('readyReplicas', 'numberReady');
    const available = Math.min(ready, count('availableReplicas', 'numberAvailable'));
    return { ...base, replicas: { ready, available, wanted: count('replicas', 'desiredNumberScheduled') } };
  }
  if (isRecord(status.loadBalancer) && !isCustom(kind)) {
    const { ingress } = status.loadBalancer;
    return Array.isArray(ingress) && ingress.length > 0 ? { ...base, conditions: { 'given an address': true } } : base;
  }
  if (!isCustom(kind) && !['Pod', 'Job', 'CronJob'].includes(kind.kind)) return base;

  const conditions = conditionsIn(status);
  const words = wordsIn(status);
  const own = Object.entries(conditions).filter(([type]) => READY_CONDITIONS.has(type));
  if (own.length === 0 && (typeof status.ready === 'boolean' || words.some((word) => READY_WORD.test(word))))
    own.push(['ready', status.ready !== false]);
  if (own.length === 0 && groupKind(kind) === '/Pod') own.push(['Ready', false]);
  return {
    ...base,
    replicas: countsIn(status),
    conditions: own.length > 0 ? Object.fromEntries(own) : undefined,
    signs: isCustom(kind) && !base.isEmpty ? signsAmong(words, conditions) : undefined,
    progress: progressOf(words, conditions),
    saysFinished: words.some((word) => /^(finished|completed?|done)$/i.test(word)),
    timed: Object.entries(status).some(([key, value]) => END_TIME.test(key) && !!value),
    activeJobs: Array.isArray(status.active) ? status.active.length : numberOf(status.active),
  };
}

function countsIn(status: Record<string, unknown>): Count | undefined {
  const counts = Object.entries(status).flatMap(([key, value]) =>
    READY_COUNT.test(key) ? (numberOf(value) ?? []) : [],
  );
  if (counts.length === 0) return undefined;
  const ready = numberOf(status.readyReplicas) ?? Math.max(...counts);
  const wanted = numberOf(status.replicas ?? status.instances ?? status.desiredNumberScheduled) ?? ready;
  return { ready, available: Math.min(ready, numberOf(status.availableReplicas) ?? ready), wanted };
}

/** Those that are True or False. */
function conditionsIn({ conditions }: Record<string, unknown>): Record<string, boolean> {
  const decided = (Array.isArray(conditions) ? conditions : []).filter(isRecord).flatMap(({ type, status }) => {
    const isDecided = status === 'True' || status === 'False' || READY_CONDITIONS.has(String(type));
    return typeof type === 'string' && isDecided ? [[type, status === 'True'] as const] : [];
  });
  return Object.fromEntries(decided);
}

/** Its phase, under whatever name: `phase`, `state.phase`, `jobStatus`, `applicationState.state`. */
function wordsIn(status: Record<string, unknown>, depth = 0): string[] {
  return Object.entries(status).flatMap(([key, value]) => {
    if (!/(phase|state|status)$/i.test(key) || Array.isArray(value)) return [];
    if (typeof value === 'string') return [value];
    return isRecord(value) && depth === 0 ? wordsIn(value, 1) : [];
  });
}

function signsAmong(words: string[], conditions: Record<string, boolean>): string[] {
  // A sentence may well name its cluster.
  const said = [...words, ...Object.keys(conditions).filter((type) => conditions[type])].filter((it) =>
    /^[a-z]{1,40}$/i.test(it),
  );
  return [TAKEN_UP, ...said.filter((word) => !ILL.test(word))];
}

function progressOf(words: string[], conditions: Record<string, boolean>): Status['progress'] {
  if (words.some((word) => ACTIVE_WORD.test(word))) return 'active';
  const said = [...words, ...Object.keys(conditions).filter((type) => conditions[type] && type !== 'Error')];
  if (said.some((word) => SUCCESS_WORD.test(word))) return 'succeeded';
  return said.some((word) => FAILURE_WORD.test(word)) ? 'failed' : words.length > 0 ? 'other' : undefined;
}
