import { setTimeout as sleep } from 'node:timers/promises';
import { risksOfRelease } from '../activities/preview/cascade.js';
import { checkGuardRights, warnIfUnordered } from '../activities/preview/guard.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode, KubeError } from '../kube/errors.js';
import { type PartialObject, referenceTo } from '../kube/objects.js';
import { ClusterReader } from '../kube/reader.js';
import { resolveType } from '../kube/resource-names.js';
import { POLICY, POLICY_BINDING, POLICY_LAG_MS, POLICY_PREFIX, policyNameOf } from '../model/cascade/guard-policy.js';
import { digestOf, teardownId } from '../model/digest.js';
import { finalizerOf, parseHold, tagOf } from '../model/holds.js';
import { describe, groupKind, type Reference, toReference } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { type TeardownRequest, unjoinOptionsSchema } from '../model/request.js';
import type { Summary } from '../model/summary.js';
import { newSummary } from '../model/transitions.js';
import type { Backend } from './backend.js';
import type { Context } from './context.js';
import { readDeleteRequest, selectObjects } from './deletion.js';
import { type ReachedHub, withCluster } from './hub-access.js';
import { amendmentOf, parseInput } from './inputs.js';
import { namespaceFor, splitTypeAndName } from './objects.js';
import type { ClientFiles } from './protected-by.js';
import { briefOf } from './rules.js';
import { join, launch } from './start.js';
import type { GuardInput, GuardScope } from './verbs/index.js';

export interface Unguarded {
  /** The ids of the guards that were lifted. */
  guards: string[];
  /** The objects that had a guard's hold, and have none now. */
  released: Reference[];
}

interface Scope {
  reached: ReachedHub;
  api: KubeClient;
  target: TeardownRequest['target'];
  guard: NonNullable<TeardownRequest['guard']>;
  /** Read afresh. */
  objects: () => Promise<PartialObject[]>;
}

const RELEASE_ATTEMPTS = 10;

function inScope<T>(files: ClientFiles, input: GuardScope, work: (scope: Scope) => Promise<T>): Promise<T> {
  const { selector, allNamespaces } = input;
  const { type, name } = splitTypeAndName(input.type);
  if (selector?.trim() === '') throw new Refusal('BadUsage', 'The selector is empty.');
  if (name !== undefined && (selector ?? allNamespaces))
    throw new Refusal('BadUsage', 'A name goes with neither -l nor -A.');
  if (allNamespaces && input.namespace) throw new Refusal('BadUsage', 'Give -n or -A, but not both.');
  return withCluster(files, input, async (reached, api) => {
    const resource = await resolveType(api, type);
    const namespace = allNamespaces ? undefined : namespaceFor(resource, reached.source, input.namespace);
    const uid = digestOf([JSON.stringify([groupKind(resource), namespace, name, selector])]);
    const target = { ...toReference({ ...resource, namespace, name: name ?? selector?.slice(0, 200) ?? '*' }), uid };
    const objects = async (): Promise<PartialObject[]> =>
      (await api.list(resource, { namespace, labelSelector: selector, metadataOnly: true })).filter(
        ({ metadata }) => (name ?? metadata.name) === metadata.name,
      );
    return work({ reached, api, target, guard: { name, selector }, objects });
  });
}

/** Starts the guard, unless it is there. Returns its id. */
export function startGuard({ files, backend: open, log }: Context, input: GuardInput): Promise<string> {
  const { stuckAfterMs, deadAfterMs, reason, by, authenticatedBy } = input;
  const [options, amendment, brief] = [
    parseInput(unjoinOptionsSchema, { stuckAfterMs, deadAfterMs }),
    amendmentOf({ reason, by, authenticatedBy }),
    briefOf(input.rules),
  ];
  return inScope(files, input, async ({ reached, api, target, guard, objects }) => {
    await checkGuardRights(api, target);
    if ((await objects()).length === 0 && guard.name)
      throw new Refusal('UnknownTarget', `${reached.name} has no ${describe(target)}.`);
    const hubLinks = ADAPTERS.linksOf(await ClusterReader.open(api));
    if (hubLinks && groupKind(hubLinks.clusterKind) === groupKind(target))
      throw new Refusal('CannotGuard', 'Members are taken out with unmoor unjoin, so they cannot be guarded.');
    if (hubLinks?.copiesFinalizersOf(target))
      throw new Refusal(
        'CannotGuard',
        `This hub would copy the hold on a ${target.kind} to its members, where nobody removes it. Guard the placement instead.`,
      );

    await warnIfUnordered(api, log);
    const backend = await open();
    const id = guardIdOf(reached, target);
    const request = { ...amendment, hub: { id: reached.id, name: reached.name }, target, options, guard };
    const summary = newSummary(id, 'guard', request, new Date().toISOString());
    if (await launch(backend, { summary, hub: reached.source }, true, brief)) return id;
    log(`${id} is there already, and keeps its rules and options. To change them, unguard first.`);
    await join(backend, summary, reached, { by, authenticatedBy });
    return id;
  });
}

function guardIdOf({ id }: ReachedHub, target: Scope['target']): string {
  return teardownId('guard', id, { ...target, name: target.kind.toLowerCase() });
}

/** Lifts the guards in the scope, then removes the holds that no guard stands behind, such as those of a lost state folder. */
export function liftGuards(
  { files, backend: open }: Context,
  input: GuardScope,
  lift: (id: string) => Promise<void>,
): Promise<Unguarded> {
  return inScope(files, input, async (scope) => {
    const backend = await open();
    const serverId = await backend.serverId();
    const held = (await scope.objects()).filter(({ metadata }) => metadata.finalizers.some(isGuardHold));
    const guards = (await backend.records.openGuards()).filter(({ request }) => request.hub.id === scope.reached.id);
    const lifted = guards.filter((guard) => isWithin(guard, scope, held));
    for (const { id, request } of guards.filter((guard) => !lifted.includes(guard))) {
      const object = held.find(({ metadata }) => metadata.finalizers.includes(finalizerOf('guard', serverId, id)));
      if (!object) continue;
      const wider = `${id}, which covers more: ${describe(request.target)}${request.target.namespace ? '' : ' anywhere'}`;
      throw new Refusal(
        'GuardedByAnother',
        `${describe(referenceTo(object))} is guarded by ${wider}. Unguard that instead.`,
      );
    }
    for (const object of held.filter(({ metadata }) => metadata.deletionTimestamp))
      await refuseHarmfulRelease(backend, scope, input, object);
    for (const { id } of lifted) await lift(id);
    await dropStrayPolicies(scope, held);
    await releaseStrays(scope);
    return { guards: lifted.map(({ id }) => id), released: held.map((object) => referenceTo(object)) };
  });
}

/** The garbage collector takes the children of a released object, and asks nobody. */
async function refuseHarmfulRelease(
  backend: Backend,
  { reached, api }: Scope,
  input: GuardScope,
  held: PartialObject,
): Promise<void> {
  const object = referenceTo(held);
  const id = teardownId('delete', reached.id, held.metadata);
  const gate = (await backend.records.find(id))?.summary.gate?.name;
  if (gate === 'outage' || gate === 'final')
    throw new Refusal(
      'GateOpen',
      `Releasing ${describe(object)} would bring about what ${id} asks about. Answer its ${gate} gate first.`,
    );
  const deletion = await selectObjects(
    await readDeleteRequest({ ...input, namespace: undefined, object }),
    reached,
    api,
  );
  const [harm] = await risksOfRelease(ADAPTERS, deletion);
  if (harm)
    throw new Refusal(
      'Unfinished',
      `Releasing ${describe(object)} would affect ${describe(harm.object)}: ${harm.message}. Finish its deletion with unmoor delete, and --take-over if its state is lost.`,
    );
}

/** Those of guards that were terminated, or whose state is lost. */
async function dropStrayPolicies({ api, reached, target }: Scope, held: PartialObject[]): Promise<void> {
  const names = new Set(held.flatMap(({ metadata }) => metadata.finalizers.filter(isGuardHold).map(policyNameOf)));
  const ending = `.${tagOf(guardIdOf(reached, target))}`;
  const isStray = ({ metadata: { name } }: PartialObject): boolean =>
    names.has(name) || (name.startsWith(POLICY_PREFIX) && name.endsWith(ending));
  const reader = await ClusterReader.open(api);
  const strays = [...(await reader.list(POLICY)), ...(await reader.list(POLICY_BINDING))].filter(isStray);
  for (const stray of strays) await api.delete(referenceTo(stray), { uid: stray.metadata.uid });
  if (strays.length > 0) await sleep(POLICY_LAG_MS);
}

function isGuardHold(finalizer: string): boolean {
  return parseHold(finalizer)?.by === 'guard';
}

function isWithin({ request: { target, guard } }: Summary, scope: Scope, held: PartialObject[]): boolean {
  if (
    groupKind(target) !== groupKind(scope.target) ||
    (scope.target.namespace ?? target.namespace) !== target.namespace
  )
    return false;
  const { name, selector } = scope.guard;
  const namesOneOfThem = held.some(
    ({ metadata }) => metadata.name === guard?.name && metadata.namespace === target.namespace,
  );
  return (name ?? selector) === undefined || (name === guard?.name && selector === guard?.selector) || namesOneOfThem;
}

async function releaseStrays({ api, objects }: Scope): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    const held = (await objects()).filter(({ metadata }) => metadata.finalizers.some(isGuardHold));
    if (!held[0]) return;
    if (attempt > RELEASE_ATTEMPTS)
      throw new Error(
        `${describe(referenceTo(held[0]))} keeps getting a guard's hold back. Unguard it on the Temporal server that guards it.`,
      );
    for (const object of held) {
      const { uid, resourceVersion, finalizers } = object.metadata;
      const metadata = { uid, resourceVersion, finalizers: finalizers.filter((finalizer) => !isGuardHold(finalizer)) };
      await api.patch(referenceTo(object), { metadata }).catch((error: unknown) => {
        if (!hasCode(error, 409) && !(error instanceof KubeError && error.objectAbsent)) throw error;
      });
    }
  }
}
