import { apiServiceOf, type KubeObject, type PartialObject, referenceTo } from '../../kube/objects.js';
import type { ClusterReader } from '../../kube/reader.js';
import { isApiService } from '../../model/cascade/admission.js';
import { passes, textsAt, valuesAt } from '../../model/cascade/fields.js';
import { addTo, type Node } from '../../model/cascade/graph.js';
import { meantIn } from '../../model/cascade/meant.js';
import { groupKindOf } from '../../model/cascade/rules.js';
import type { Risk } from '../../model/lists.js';
import { addressOf, addressOnHub, describe, groupKind, type Kind } from '../../model/reference.js';
import { isCustom, roleOf } from '../../model/roles.js';
import { addressesNamedBy } from '../../reconcile/adapter/ties.js';
import { isFurniture } from '../../reconcile/member/containers.js';
import { unlessForbidden, WORKLOAD_KINDS } from '../../reconcile/member/uses.js';
import { pairsOf } from './links.js';
import { preparationOf } from './prepare.js';
import { appliesTo } from './rule-book.js';
import type { Cascade } from './trace.js';
import { CONFIGURATIONS, failsClosed, webhooksIn } from './webhooks.js';

const SERVICE: Kind = { apiVersion: 'v1', kind: 'Service' };
const NODE: Kind = { apiVersion: 'v1', kind: 'Node' };
/** What a Pod cannot start, or go on, without. */
const NEEDED = new Set([
  '/ConfigMap',
  '/Node',
  '/PersistentVolumeClaim',
  '/Secret',
  '/ServiceAccount',
  'node.k8s.io/RuntimeClass',
  'scheduling.k8s.io/PriorityClass',
]);

/** What the deletion does to workloads that nobody meant, whether they go with it or stay behind. */
export async function sideEffectsIn(cascade: Cascade): Promise<Risk[]> {
  const risks = await takenAlong(cascade);
  for (const [cluster, reader] of cascade.scan.readers()) {
    const going = cascade.nodes.filter(({ object, state }) => object.cluster === cluster && state === 'standing');
    risks.push(...(await deprived(cascade, reader, going)), ...(await leftWithoutServer(cascade, reader, going)));
    if (cluster) risks.push(...(await beyondRules(cascade, going)));
  }
  return risks;
}

/** For the plan: each container that takes along what nobody named. */
export function unnamedIn(cascade: Cascade): Risk[] {
  const byContainer = new Map<Node, Node[]>();
  for (const { top, container } of unmeantIn(cascade)) addTo(byContainer, container, top);
  return [...byContainer].map(([{ object }, tops]) => {
    const examples = tops.slice(0, 3).map((top) => describe(top.object));
    const more = tops.length > examples.length ? ` and ${tops.length - examples.length} more` : '';
    return { object, reason: 'TakesUnnamed', message: `it takes along ${examples.join(', ')}${more}` };
  });
}

/** The topmost objects that go only because their container does. A member's are seen to with the hub's own. */
function unmeantIn(cascade: Cascade): { top: Node; container: Node }[] {
  const { scan, nodes, depths, roots } = cascade;
  const meant = meantIn(scan.graph, cascade, roots);
  return nodes.flatMap((top) => {
    const partial = top.state === 'standing' && !top.object.cluster && !meant.has(top) && scan.partialOf(top);
    if (!partial || isFurniture(partial)) return [];
    const edges = scan.graph.above(top).filter(({ parent }) => depths.has(parent));
    const container = edges.find(({ link }) => link === 'contains')?.parent;
    const isOwned = edges.some(({ parent, link }) => link !== 'contains' && !scan.graph.lineOf(parent).has(top));
    return container && !isOwned ? [{ top, container }] : [];
  });
}

async function takenAlong(cascade: Cascade): Promise<Risk[]> {
  const { scan, depths } = cascade;
  const unmeant = unmeantIn(cascade);
  const mayRun = ({ object, state }: Node): boolean =>
    state === 'unseen' ? isCustom(object) || isWorkload(object) : state === 'standing' && isWorkload(object);
  // Not every operator makes its instance the owner of the Pods.
  const custom = unmeant.flatMap(({ top }) => (isCustom(top.object) ? (scan.partialOf(top) ?? []) : []));
  const replicated = new Set(
    (await scan.hub.whole(custom))
      .filter((object) => valuesAt(object, 'spec.replicas').some((replicas) => Number(replicas) > 0))
      .map(({ metadata }) => metadata.uid),
  );
  return unmeant.flatMap(({ top, container }) => {
    const workload = [...scan.graph.subtreeOf([top])].find((node) => depths.has(node) && mayRun(node));
    if (!workload && !replicated.has(top.object.uid)) return [];
    const stopped = workload && workload !== top ? describe(workload.object) : 'what it runs';
    const message = `nobody named it, but it goes with ${describe(container.object)}, and so does ${stopped}`;
    return [{ object: top.object, reason: 'NotNamed', message }];
  });
}

/** Workloads that stay, and name something that goes. */
async function deprived(cascade: Cascade, reader: ClusterReader, going: Node[]): Promise<Risk[]> {
  const { scan, depths, outsiders } = cascade;
  const isNeeded = (node: Node): boolean => {
    const partial = NEEDED.has(groupKind(node.object)) && scan.partialOf(node);
    return !!partial && !isFurniture(partial);
  };
  const needed = new Map(going.filter(isNeeded).map((it) => [addressOnHub(it.object), it]));
  if (needed.size === 0) return [];
  const cluster = going[0]?.object.cluster;
  const namespaces = [...needed.values()].map(({ object }) => object.namespace);
  // A user is a blocker already, and what is being deleted needs nothing for long.
  const users = new Set(outsiders.map(({ user }) => user));
  const stays = (partial: PartialObject): boolean => {
    const node = scan.add(partial, cluster);
    return !depths.has(node) && [...scan.graph.lineOf(node)].every((it) => it.state === 'standing' && !users.has(it));
  };
  // An old ReplicaSet names what no Pod needs any more. A current one is known by its Pods.
  const kinds = WORKLOAD_KINDS.filter(({ kind }) => kind !== 'ReplicaSet');
  const partials = (await Promise.all(kinds.map((kind) => reader.list(kind, namespaces)))).flat().filter(stays);

  const risks = new Map<Node, Risk>();
  for (const object of (await reader.whole(partials)).filter((it) => !hasFinished(it))) {
    const hosts = textsAt(object, 'spec.nodeName').map((name) => addressOf({ ...NODE, name }));
    const [lost] = [...addressesNamedBy(object, object.metadata.namespace), ...hosts].flatMap(
      (address) => needed.get(address) ?? [],
    );
    const workload = [...scan.graph.lineOf(scan.add(object, cluster))].findLast((it) => isWorkload(it.object));
    if (!lost || !workload) continue;
    const message = `it stays, but its Pods need ${describe(lost.object)}`;
    risks.set(workload, { object: workload.object, reason: 'LosesDependency', message });
  }
  return [...risks.values()];
}

/** Webhooks and API services that stay while their Service goes. They then stop writes, or every namespace's deletion. */
async function leftWithoutServer({ scan, depths }: Cascade, reader: ClusterReader, going: Node[]): Promise<Risk[]> {
  const services = going.filter(({ object }) => groupKind(object) === groupKind(SERVICE));
  const cluster = services[0]?.object.cluster;
  const risks: Risk[] = [];
  for (const kind of services.length > 0 ? [...CONFIGURATIONS, apiServiceOf(SERVICE)] : []) {
    // Whoever may delete in one namespace only is not made to ask for every Service.
    const objects = reader.served(groupKind(kind)) && (await reader.api.list(kind).catch(unlessForbidden));
    for (const object of objects ?? []) {
      const node = scan.at(referenceTo(object, cluster));
      if (object.metadata.deletionTimestamp || (node && depths.has(node))) continue;
      const servers = isApiService(kind)
        ? valuesAt(object, 'spec.service')
        : webhooksIn(object).flatMap((webhook) => (failsClosed(webhook) ? [webhook.clientConfig.service] : []));
      const lost = services.find(({ object: { namespace, name } }) =>
        servers.some((it) => textsAt(it, 'namespace')[0] === namespace && textsAt(it, 'name')[0] === name),
      );
      const message =
        lost && `it stays, and fails every request that it is given once ${describe(lost.object)} has gone`;
      if (message) risks.push({ object: referenceTo(object, cluster), reason: 'LosesServer', message });
    }
  }
  return risks;
}

/** In a member the hub does the deleting, so a rule can neither order nor prepare there. What it would have kept is asked. */
async function beyondRules(cascade: Cascade, going: Node[]): Promise<Risk[]> {
  const { scan, depths, rules } = cascade;
  const risks: Risk[] = [];
  for (const rule of rules) {
    for (const link of rule.uses) {
      const targets = going.filter(({ object }) => groupKind(object) === groupKindOf(link.kind));
      for (const [user, used] of await pairsOf(scan, rule, link, targets)) {
        const message = `it stays, but uses ${describe(used.object)}`;
        if (user.state === 'standing' && !depths.has(user))
          risks.push({ object: user.object, reason: 'LosesDependency', message });
      }
    }
    for (const node of rule.beforeDelete?.expect ? going : []) {
      const partial = scan.partialOf(node);
      if (!partial || !appliesTo(rule, partial)) continue;
      const message = 'a rule says how to prepare it, but none prepares what placed it';
      if (![...scan.graph.lineOf(node)].some((it) => preparationOf(cascade, it)))
        risks.push({ object: node.object, reason: 'NotPrepared', message });
    }
  }
  return risks;
}

function isWorkload(kind: Kind): boolean {
  return roleOf(kind) === 'workload';
}

function hasFinished(object: KubeObject): boolean {
  return (
    passes(object, [{ condition: ['Complete', 'Failed'] }]) ||
    ['Succeeded', 'Failed'].includes(textsAt(object, 'status.phase')[0] ?? '')
  );
}
