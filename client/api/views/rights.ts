import { mayLeave, mayReject } from '../../../model/choices.js';
import { KINDS } from '../../../model/kinds.js';
import type { Caller } from '../caller.js';
import { rolesOn } from '../hub-scope.js';
import type { RunView } from '../schemas/views.js';
import type { Service } from '../service.js';
import type { CachedRun } from './run-cache.js';

type Run = Pick<CachedRun, 'hub' | 'requests'>;

/** Why the routes would refuse this caller's answer, if they would. */
export function objectionTo(caller: Caller, { hub, requests }: Run, { hubs, policy }: Service): string | undefined {
  if (!rolesOn(caller, hub, hubs).includes('approve'))
    return `"${caller.name}" lacks the role approve on the hub ${hubs.nameOf(hub)}.`;
  return policy.objectionToRequester(caller, hub, requests)?.message;
}

export function rightsOf(caller: Caller, run: Run & Pick<CachedRun, 'teardown'>, service: Service): RunView['may'] {
  const { hubs, policy, console } = service;
  const { hub, requests, teardown } = run;
  const objection = objectionTo(caller, run, service);
  const steer = rolesOn(caller, hub, hubs).some((role) => role !== 'view');
  const approvers = console.subjects
    .filter((subject) => rolesOn({ grants: [subject] }, hub, hubs).includes('approve'))
    .filter(({ user }) => user === undefined || !policy.objectionToRequester({ name: user }, hub, requests))
    .map(({ user, group }) => user ?? `the group ${group}`);
  return {
    steer,
    objection,
    approvers: objection ? [...new Set(approvers)] : [],
    leave: mayLeave(teardown) && (KINDS[teardown.each ?? teardown.kind].drainsMember ? steer : !objection),
    reject: mayReject(teardown) && !objection,
  };
}
