// What a person can choose at a teardown's open gate.
import { kindOf, KINDS } from './kinds.js';
import type { Teardown } from './teardown.js';

export function mayLeave({ kind, each, gate, cancel, pastPointOfNoReturn }: Teardown): boolean {
  const { drainsMember, removesMember, scope } = KINDS[each ?? kind];
  return (
    gate?.name === 'outage' && (drainsMember || removesMember || scope === 'roster') && !cancel && !pastPointOfNoReturn
  );
}

export function mayReject(teardown: Teardown): boolean {
  return !teardown.pastPointOfNoReturn && (!teardown.cancel || kindOf(teardown).handsOver);
}

/** A roll's or replace's plan is made once, so what a later step adds to it shows only among the gate's objects. */
export function showsPlan({ gate, clusters, successor, steps }: Teardown): boolean {
  return gate?.name === 'plan' && ((clusters ?? successor) === undefined || steps[0]?.state !== 'done');
}
