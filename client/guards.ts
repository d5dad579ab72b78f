import type { KubeClient } from '../activities/kube/client.js';
import { hasCode, KubeError } from '../activities/kube/errors.js';
import { lineageOf } from '../activities/hubs/detect.js';
import { type Header, referenceTo } from '../activities/kube/objects.js';
import { ClusterReader } from '../activities/kube/reader.js';
import { resolveType } from '../activities/kube/resource-names.js';
import { demand } from '../activities/preflight.js';
import { digestOf, teardownId } from '../model/digest.js';
import { finalizerOf, parseHold } from '../model/holds.js';
import { describe, groupKind, type Reference, toReference } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { type TeardownRequest, unjoinOptionsSchema } from '../model/request.js';
import { newSummary, type Summary } from '../model/summary.js';
import type { Backend, Log } from './backend.js';
import { briefOf, type RuleSource } from './cascade-draft.js';
import { type HubLocation, type ReachedHub, withCluster } from './hub-access.js';
import { amendmentOf, parseInput } from './inputs.js';
import { namespaceFor, splitTypeAndName } from './objects.js';
import { join, launch } from './start.js';

/** The objects that a guard covers. */
export interface GuardScope extends HubLocation {
  /** `TYPE` or `TYPE/NAME`, as in kubectl. */
  type: string;
  selector?: string;
  /** Default: the context's. */
  namespace?: string;
  allNamespaces?: boolean;
}

export interface GuardInput extends GuardScope {
  /** For the cascades that it starts. */
  rules?: RuleSource[];
  stuckAfterMs?: number;
  deadAfterMs?: number;
  reason?: string;
  by?: string;
  authenticatedBy?: string;
}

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
  objects: () => Promise<Header[]>;
}

const RELEASE_ATTEMPTS = 10;

function inScope<T>(input: GuardScope, work: (scope: Scope) => Promise<T>): Promise<T> {
  const { selector, allNamespaces } = input;
  const { type, name } = splitTypeAndName(input.type);
  if (selector?.trim() === '') throw new Refusal('BadUsage', 'The selector is empty.');
  if (name !== undefined && (selector ?? allNamespaces))
    throw new Refusal('BadUsage', 'A name goes with neither -l nor -A.');
  if (allNamespaces && input.namespace) throw new Refusal('BadUsage', 'Give -n or -A, but not both.');
  return withCluster(input, async (reached, api) => {
    const resource = await resolveType(api, type);
    const namespace = allNamespaces ? undefined : namespaceFor(resource, reached.source, input.namespace);
    const uid = digestOf([JSON.stringify([groupKind(resource), namespace, name, selector])]);
    const target = { ...toReference({ ...resource, namespace, name: name ?? selector?.slice(0, 200) ?? '*' }), uid };
    const objects = async (): Promise<Header[]> =>
      (await api.list(resource, { namespace, labelSelector: selector, metadataOnly: true })).filter(
        ({ metadata }) => (name ?? metadata.name) === metadata.name,
      );
    return work({ reached, api, target, guard: { name, selector }, objects });
  });
}

/** Starts the guard, unless it is there. Returns its id. */
export function startGuard(open: () => Promise<Backend>, input: GuardInput, log: Log): Promise<string> {
  const { stuckAfterMs, deadAfterMs, reason, by, authenticatedBy } = input;
  const [options, amendment, brief] = [
    parseInput(unjoinOptionsSchema, { stuckAfterMs, deadAfterMs }),
    amendmentOf({ reason, by, authenticatedBy }),
    briefOf(input.rules),
  ];
  return inScope(input, async ({ reached, api, target, guard, objects }) => {
    const { apiVersion, kind, namespace } = target;
    await demand(api, 'the cluster', [{ apiVersion, kind, namespace, verbs: ['list', 'watch', 'patch'] }]);
    if ((await objects()).length === 0 && guard.name)
      throw new Refusal('UnknownTarget', `${reached.name} has no ${describe(target)}.`);
    const lineage = lineageOf(await ClusterReader.open(api));
    if (lineage && groupKind(lineage.clusterKind) === groupKind(target))
      throw new Refusal('CannotGuard', 'Members are taken out with unmoor unjoin, so they cannot be guarded.');
    if (lineage?.copiesFinalizersOf(target))
      throw new Refusal(
        'CannotGuard',
        `This hub would copy the hold on a ${kind} to its members, where nobody removes it. Guard the placement instead.`,
      );

    const backend = await open();
    const id = teardownId('guard', reached.id, { ...target, name: kind.toLowerCase() });
    const request = { ...amendment, hub: { id: reached.id, name: reached.name }, target, options, guard };
    const summary = newSummary(id, 'guard', request, new Date().toISOString());
    if (await launch(backend, { summary, hub: reached.source }, true, brief)) return id;
    log(`${id} is there already, and keeps its rules and options. To change them, unguard first.`);
    await join(backend, summary, reached, { by, authenticatedBy });
    return id;
  });
}

/** Lifts the guards in the scope, then removes the holds that no guard stands behind, such as those of a lost state folder. */
export function liftGuards(
  open: () => Promise<Backend>,
  input: GuardScope,
  lift: (id: string) => Promise<void>,
): Promise<Unguarded> {
  return inScope(input, async (scope) => {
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
        `${describe(referenceTo(object))} is held by ${wider}. Unguard that instead.`,
      );
    }
    for (const object of held.filter(({ metadata }) => metadata.deletionTimestamp)) {
      const id = teardownId('delete', scope.reached.id, object.metadata);
      if ((await backend.records.find(id))?.summary.gate?.name !== 'outage') continue;
      throw new Refusal(
        'GateOpen',
        `Releasing ${describe(referenceTo(object))} would bring about the outage that ${id} asks about. Answer that gate first.`,
      );
    }
    for (const { id } of lifted) await lift(id);
    await releaseStrays(scope);
    return { guards: lifted.map(({ id }) => id), released: held.map((object) => referenceTo(object)) };
  });
}

function isGuardHold(finalizer: string): boolean {
  return parseHold(finalizer)?.by === 'guard';
}

function isWithin({ request: { target, guard } }: Summary, scope: Scope, held: Header[]): boolean {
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
