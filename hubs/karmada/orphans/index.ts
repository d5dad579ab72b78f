import type { PartialObject } from '../../../kube/objects.js';
import { factsOf } from '../../../model/evidence/copy.js';
import { addressOf, describe, type Reference } from '../../../model/reference.js';
import type { Intent } from '../../../model/report.js';
import { kept } from '../../../model/sweep-orphans.js';
import { found, repaired, spared, type Verdict } from '../../../reconcile/orphans/rules.js';
import type { OrphanRules, OrphanScan, Rule } from '../../../reconcile/orphans/scan.js';
import { type Binding, bindingIdOf, includes, reportFrom, templateOf } from '../api/binding.js';
import type { Cluster } from '../api/cluster.js';
import { linkOf, marksFor } from '../api/marks.js';
import { clusterOfNamespace, executionNamespaceOf, MANAGED } from '../api/names.js';
import { holdOn, retaining } from '../eviction/hold.js';
import { hasBeenScheduled } from '../eviction/scheduling.js';
import { isAttached } from '../links/dependency-bindings.js';
import { PRESERVED_BY } from '../membership/remove-work.js';
import {
  BINDINGS,
  bindingsFor,
  clustersNamedBy,
  isClaimedByPolicy,
  type SweptWork,
  WORKS,
  worksByPlace,
} from './links.js';
import { judgeStray } from './strays.js';

const protectionOf = (object: PartialObject): string | undefined => marksFor('').protectionOf(object);

const workRule: Rule<SweptWork> = { source: WORKS, judge: judgeWork };
const bindingRules = BINDINGS.map((source): Rule<Binding> => ({ source, judge: judgeBinding }));

export const orphanRules: OrphanRules = {
  onHub: [workRule, ...bindingRules],
  inMember: { source: { labelSelector: `${MANAGED}=true` }, judge: judgeStray },
  // Karmada reserves the prefix, and older versions gave these namespaces no label.
  clusterOf: ({ metadata }) => Promise.resolve(clusterOfNamespace(metadata.name)),
  hasWorks: async (cluster, { reads }) => (await reads.list(WORKS, executionNamespaceOf(cluster))).length > 0,
  downtimeOf(cluster) {
    if (cluster.ready) return undefined;
    const { status = 'Unknown', reason = 'never reported', lastTransitionTime } = (cluster as Cluster).readiness ?? {};
    const since = lastTransitionTime ?? cluster.metadata.creationTimestamp ?? undefined;
    return { why: `the hub says Ready=${status} (${reason})`, since };
  },
};

async function judgeWork(work: SweptWork, scan: OrphanScan): Promise<Verdict[]> {
  const name = clusterOfNamespace(work.metadata.namespace);
  if (!name) return [];
  if (PRESERVED_BY in work.metadata.annotations && !work.metadata.deletionTimestamp)
    return scan.judgeMark(work, name, `the annotation ${PRESERVED_BY}`);
  // The others have no binding by design, or were made by hand.
  if (work.origin !== 'binding' || !scan.isSettled(work)) return [];

  const bindings = await bindingsFor(work, work.placed, scan.reads);
  if (!bindings.every((binding) => hasForgotten(binding, work, name, scan))) return [];
  const cluster = await scan.cluster(name);
  if (cluster && scan.isLeaving(cluster)) return [];
  const protection = protectionOf(work);
  if (protection) return spared(work, `it is protected by ${protection}`);
  if (work.preserves) return spared(work, 'it has preserveResourcesOnDeletion');

  const named =
    linkOf(work, 'resourcebinding.karmada.io/name') ?? linkOf(work, 'clusterresourcebinding.karmada.io/name');
  const message = `its binding ${named ? `${named} ` : ''}is gone`;
  const takes = work.placed.map((object) => ({ ...object, cluster: name }));
  const finding = found(work, { reason: 'BindingGone', message, action: 'delete', takes });
  if (!cluster) return scan.withRemains(name, finding);
  const wanted = await whyStillWanted(work, bindings, scan);
  return [wanted ? { orphan: kept(finding.orphan, wanted) } : finding];
}

/** Karmada finds Works by their binding's id. A recreated binding takes over by name, but only where it is scheduled. */
function hasForgotten(binding: Binding, work: SweptWork, cluster: string, scan: OrphanScan): boolean {
  const [id, current] = [bindingIdOf(work), bindingIdOf(binding)];
  const elsewhere = binding.spec.clusters.length > 0 && !clustersNamedBy(binding).has(cluster);
  return !!id && !!current && id !== current && elsewhere && hasBeenScheduled(binding) && scan.isSettled(binding);
}

/** Deleting a Work deletes its objects, whoever else wants them. */
async function whyStillWanted(work: SweptWork, bindings: Binding[], scan: OrphanScan): Promise<string | undefined> {
  const places = await worksByPlace(work.metadata.namespace ?? '', scan);
  for (const object of work.placed) {
    const other = places.get(addressOf(object))?.find(({ metadata }) => metadata.uid !== work.metadata.uid);
    if (other) return `the Work ${other.metadata.name} places ${describe(object)} too`;
    const template = bindings.length === 0 ? await scan.reads.get({ kind: object }, object) : undefined;
    if (template && !template.metadata.deletionTimestamp && isClaimedByPolicy(template))
      return `a policy still claims ${describe(object)}, so Karmada may make the binding again`;
  }
  return undefined;
}

async function judgeBinding(binding: Binding, scan: OrphanScan): Promise<Verdict[]> {
  if (!scan.isSettled(binding)) return [];
  const template = templateOf(binding);
  const named = [...clustersNamedBy(binding)];
  const gone: string[] = [];
  const verdicts: Verdict[] = [];
  for (const name of named) {
    if (!(await scan.cluster(name))) gone.push(name);
    else if (holdOn(binding, name)) verdicts.push(...(await scan.judgeMark(binding, name, 'an eviction task')));
  }

  // A template made again under its name takes the binding over, so the UID does not count.
  const address = { name: template.name, namespace: template.namespace ?? binding.metadata.namespace };
  const stands = (await scan.reads.get({ kind: template }, address)) !== undefined;
  if (stands && !(await isUnused(binding, scan))) return [...verdicts, ...(await judgeTargets(binding, gone, scan))];
  const protection = protectionOf(binding);
  if (protection) return [...verdicts, ...spared(binding, `it is protected by ${protection}`)];
  if (binding.spec.preserveResourcesOnDeletion)
    return [...verdicts, ...spared(binding, 'it has preserveResourcesOnDeletion')];

  const { apiVersion, kind } = template;
  const takes = named
    .filter((name) => !gone.includes(name))
    .map((cluster) => ({ apiVersion, kind, ...address, cluster }));
  const [reason, message] = stands
    ? (['DependencyUnused', `no workload that depends on ${describe(template)} is left`] as const)
    : (['TemplateGone', `its template ${describe(template)} is gone`] as const);
  const finding = found(binding, { reason, message, action: 'delete', takes });
  const parent = await findLivingParent(binding, scan);
  return [
    ...verdicts,
    parent ? { orphan: kept(finding.orphan, `${describe(parent)} still needs its copies`) } : finding,
  ];
}

/** A parent that is being deleted has yet to take its own entry off. */
async function isUnused(binding: Binding, scan: OrphanScan): Promise<boolean> {
  if (!isAttached(binding)) return false;
  for (const address of binding.spec.requiredBy)
    if (await scan.reads.get(BINDINGS[address.namespace ? 0 : 1], address)) return false;
  return true;
}

async function findLivingParent({ spec }: Binding, scan: OrphanScan): Promise<Reference | undefined> {
  for (const address of spec.requiredBy) {
    const parent = await scan.reads.get(BINDINGS[address.namespace ? 0 : 1], address);
    if (parent && !parent.metadata.deletionTimestamp) return templateOf(parent);
  }
  return undefined;
}

/** Its copies elsewhere are wanted, so the binding only loses the name, and the scheduler places what is then missing. */
async function judgeTargets(binding: Binding, gone: string[], scan: OrphanScan): Promise<Verdict[]> {
  if (gone.length === 0 || binding.metadata.deletionTimestamp) return [];
  const { clusters, gracefulEvictionTasks, requiredBy } = binding.spec;
  for (const address of requiredBy) {
    // Karmada copies a parent's clusters to its dependencies, so those follow once the parent is repaired.
    const parent = await scan.reads.get(BINDINGS[address.namespace ? 0 : 1], address);
    if (parent?.spec.clusters.some(({ name }) => gone.includes(name))) return [];
  }
  const stays = ({ name }: { name: string }): boolean => !gone.includes(name);
  const finished = gone.some((name) => hasRun(binding, name));
  const parents = requiredBy.map((it) => ({ ...it, clusters: it.clusters.filter(stays) }));
  const isHeld = gracefulEvictionTasks.some(({ fromCluster: name }) => stays({ name }) && holdOn(binding, name));
  const patch: Intent['patch'] = {
    spec: {
      clusters: clusters.filter(stays),
      gracefulEvictionTasks: gracefulEvictionTasks.filter(({ fromCluster }) => stays({ name: fromCluster })),
      ...(requiredBy.length > 0 && { requiredBy: parents }),
      ...retaining(
        { ...binding, spec: { ...binding.spec, requiredBy: parents } },
        isHeld ? binding.retained.filter(stays) : [],
      ),
      // A replacement would do the work a second time.
      ...(finished && { suspension: { scheduling: true } }),
    },
  };
  const frozen = finished ? '; it may have run there, so its scheduling is suspended' : '';
  const message = `it names ${gone.sort().join(', ')}, which ${gone.length > 1 ? 'are' : 'is'} gone${frozen}`;
  let verdicts: Verdict[] = [repaired(binding, { reason: 'ClusterGone', message }, patch)];
  for (const name of gone) verdicts = verdicts[0] ? await scan.withRemains(name, verdicts[0]) : [];
  return verdicts;
}

/** Once its Work is gone, nothing says whether a Job had finished, so that counts as having run. */
function hasRun(binding: Binding, cluster: string): boolean {
  const reported = reportFrom(binding, cluster)?.reading;
  const { run } = factsOf(templateOf(binding), cluster, { reported });
  const ran = run !== undefined && (run !== 'running' || !(reported?.activeJobs || reported?.progress === 'active'));
  return ran && includes(binding.spec.clusters, cluster);
}
