import { mayLeave } from '../../model/choices.js';
import type { Teardown } from '../../model/teardown.js';
import { type NamedPart, partOf } from '../parts.js';

export type Choice =
  | { verb: 'approve'; only?: NamedPart[]; namespace?: string }
  | { verb: 'reject' }
  | { verb: 'leave'; object: string; namespace?: string };

const QUESTION = 'Approve? y goes on, n rolls back, Ctrl-C decides later. [y/n]';
const LAST_QUESTION = 'Approve? y goes on, Ctrl-C decides later. It is too late to roll back. [y]';

/** The lines to print, and the question last. */
export function promptOf(teardown: Teardown): [...string[], string] {
  const others = [
    ...(teardown.gate?.parts ? ['"only REASON", or "only TYPE/NAME -n NAMESPACE", approves a part.'] : []),
    ...(mayLeave(teardown) ? [`"leave TYPE/NAME -n NAMESPACE" leaves a workload in ${teardown.target.name}.`] : []),
  ];
  return [...others, teardown.pastPointOfNoReturn ? LAST_QUESTION : QUESTION];
}

export function choiceOf(answer: string): Choice | undefined {
  if (/^y(es)?$/i.test(answer)) return { verb: 'approve' };
  if (/^no?$/i.test(answer)) return { verb: 'reject' };
  const [, verb, what = '', namespace] = /^(only|leave)\s+(\S+)(?:\s+-n\s+(\S+))?$/.exec(answer) ?? [];
  if (verb === 'only') return { verb: 'approve', only: [partOf(what)], namespace };
  return verb ? { verb: 'leave', object: what, namespace } : undefined;
}
