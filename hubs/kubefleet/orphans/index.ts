import { type KubeObject, type PartialObject, referenceTo } from '../../../kube/objects.js';
import { describe, type Kind, type Reference, toReference } from '../../../model/reference.js';
import { isContainer } from '../../../model/roles.js';
import { kept } from '../../../model/sweep-orphans.js';
import type { Source } from '../../../reconcile/orphans/reads.js';
import { found, placedBy, repaired, spared, type Verdict } from '../../../reconcile/orphans/rules.js';
import type { Member, OrphanRules, OrphanScan, Rule } from '../../../reconcile/orphans/scan.js';
import { type AppliedWork, parseAppliedWork } from '../api/applied-works.js';
import type { Cluster } from '../api/cluster.js';
import * as names from '../api/names.js';
import { type Binding, type Eviction, isLive, parseBinding, parseEviction, type Placement } from '../api/objects.js';
import { editsOf } from '../eviction/edits.js';

const { memberNamespaceOf, PREFIX } = names;
const OWN_EVICTION = /^unmoor-[0-9a-f]{8}-[0-9a-f]{16}$/;

type Work = PartialObject & { placed: Reference[] };
function parseSweptWork({ apiVersion, kind, metadata, ...rest }: KubeObject): Work {
  return { apiVersion, kind, metadata, placed: placedBy({ apiVersion, kind, metadata, ...rest }) };
}

const WORKS: Source<Work> = { kind: names.WORK, parse: parseSweptWork };
const APPLIED_WORKS: Source<AppliedWork> = { kind: names.APPLIED_WORK, parse: parseAppliedWork };
/** Each pair of kinds is cluster-scoped first, then namespaced. */
const scoped = (kinds: Kind[], namespace?: string): Kind => kinds[namespace ? 1 : 0] as Kind;
const bindingsIn = (namespace?: string): Source<Binding> => ({
  kind: scoped(names.BINDINGS, namespace),
  parse: parseBinding,
});

function clusterOfNamespace(namespace = ''): string | undefined {
  const prefix = memberNamespaceOf('');
  return namespace.startsWith(prefix) ? namespace.slice(prefix.length) : undefined;
}

const hasWorks = async (cluster: string, { reads }: OrphanScan): Promise<boolean> =>
  (await reads.list(WORKS, memberNamespaceOf(cluster))).length > 0;

const works: Rule<Work> = { source: WORKS, judge: judgeWork };
const evictions: Rule<Eviction> = { source: { kind: names.EVICTION, parse: parseEviction }, judge: judgeEviction };
const bindings = names.BINDINGS.map((kind): Rule<Binding> => ({
  source: { kind, parse: parseBinding },
  judge: judgeBinding,
}));
const placements = names.PLACEMENTS.map((kind): Rule => ({ source: { kind }, judge: judgePlacement }));

export const orphanRules: OrphanRules = {
  onHub: [works, ...bindings, ...placements, evictions],
  inMember: {
    source: APPLIED_WORKS,
    judge: (object, member, scan) => judgeAppliedWork(object as AppliedWork, member, scan),
  },
  async clusterOf({ metadata }, scan) {
    const name = clusterOfNamespace(metadata.name);
    const marked =
      `${PREFIX}is-fleet-resource` in metadata.labels ||
      metadata.ownerReferences.some(({ kind }) => kind === names.MEMBER_CLUSTER.kind);
    return name && (marked || (await hasWorks(name, scan))) ? name : undefined;
  },
  hasWorks,
  downtimeOf: (cluster) => (cluster as Cluster).downtime,
};

async function judgeWork(work: Work, scan: OrphanScan): Promise<Verdict[]> {
  const label = (key: string): string | undefined => work.metadata.labels[PREFIX + key];
  const [name, namespace] = [label('parent-resource-binding'), label('parent-placement-namespace')];
  const member = clusterOfNamespace(work.metadata.namespace);
  // One that names no binding was made by hand.
  if (!name || !member || !scan.isSettled(work)) return [];
  if (await scan.reads.get(bindingsIn(namespace), { namespace, name })) return [];
  const cluster = await scan.cluster(member);
  if (cluster && scan.isLeaving(cluster)) return [];

  const takes = work.placed.map((object) => ({ ...object, cluster: member }));
  const finding = found(work, {
    reason: 'BindingGone',
    message: `its binding ${name} is gone`,
    action: 'delete',
    takes,
  });
  if (!cluster) return scan.withRemains(member, finding);
  const placement = label('parent-CRP');
  const siblings = placement ? await scan.reads.labelled(bindingsIn(namespace), `${PREFIX}parent-CRP`, placement) : [];
  const heir = siblings.find(
    (it) => it.metadata.namespace === namespace && it.spec.targetCluster === member && isLive(it),
  );
  return [
    heir ? { orphan: kept(finding.orphan, `${describe(referenceTo(heir))} still wants its objects there`) } : finding,
  ];
}

async function judgeBinding(binding: Binding, scan: OrphanScan): Promise<Verdict[]> {
  const { namespace, labels } = binding.metadata;
  const { targetCluster } = binding.spec;
  if (!scan.isSettled(binding)) return [];
  const cluster = await scan.cluster(targetCluster);
  if (!cluster) {
    const message = `it names ${targetCluster}, which is gone`;
    return scan.withRemains(targetCluster, found(binding, { reason: 'ClusterGone', message, action: 'delete' }));
  }
  const [name, kind] = [labels[`${PREFIX}parent-CRP`], scoped(names.PLACEMENTS, namespace)];
  if (!name || scan.isLeaving(cluster) || (await scan.reads.get({ kind }, { namespace, name }))) return [];

  const takes = (await scan.reads.labelled(WORKS, `${PREFIX}parent-resource-binding`, binding.metadata.name))
    .filter(({ metadata }) => metadata.labels[`${PREFIX}parent-placement-namespace`] === namespace)
    .flatMap(({ placed }) => placed.map((object) => ({ ...object, cluster: targetCluster })));
  const message = `its placement ${name} is gone`;
  return [found(binding, { reason: 'TemplateGone', message, action: 'delete', takes })];
}

async function judgePlacement(placement: PartialObject, scan: OrphanScan): Promise<Verdict[]> {
  const { surges, avoided } = editsOf(placement as Placement);
  const verdicts: Verdict[] = [];
  for (const cluster of new Set([...Object.keys(surges), ...avoided]))
    verdicts.push(...(await scan.judgeMark(placement, cluster, 'an edit of its policy')));
  return verdicts;
}

/** It keeps a metric series for as long as it exists. Its name may hold the UID of a cluster that is gone, so it is simply deleted. */
async function judgeEviction(eviction: Eviction, scan: OrphanScan): Promise<Verdict[]> {
  const { clusterName } = eviction.spec;
  if (!OWN_EVICTION.test(eviction.metadata.name) || !scan.isSettled(eviction)) return [];
  if ((await scan.holderOf(clusterName)).is !== 'lost') return [];
  return [
    repaired(eviction, { reason: 'StaleMark', message: `an eviction, with no teardown of ${clusterName} behind it` }),
  ];
}

async function judgeAppliedWork(applied: AppliedWork, { cluster }: Member, scan: OrphanScan): Promise<Verdict[]> {
  const { name, creationTimestamp: joined } = cluster.metadata;
  const { workNamespace: namespace, workName } = applied.spec;
  if (namespace !== memberNamespaceOf(name) || !scan.isSettled(applied)) return [];
  if (await scan.reads.get(WORKS, { namespace, name: workName || applied.metadata.name })) return [];
  // A leave cleans nothing, which is how workloads are kept.
  if ((applied.metadata.creationTimestamp ?? '') < (joined ?? ''))
    return spared(applied, `it was there before ${name} joined, and may have been left on purpose`, name);

  const takes = applied.status.appliedResources.map((object) => toReference({ ...object, cluster: name }));
  const message = `its Work ${workName} is gone`;
  const finding = found(applied, { reason: 'WorkGone', message, action: 'delete', takes }, name);
  const container = takes.find(isContainer);
  return [
    container
      ? { orphan: kept(finding.orphan, `it owns ${describe(container)}, and so all that is in that`) }
      : finding,
  ];
}
