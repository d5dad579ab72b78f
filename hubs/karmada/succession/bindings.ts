/*
 * Any edit of a placement has the scheduler divide its replicas anew, and a share that shrinks does so at once. So:
 *
 *   suspend scheduling → edit the policy → the binding has the edit → note it as applied, and resume, in one write
 */
import { z } from 'zod';
import { type KubeObject, referenceTo } from '../../../kube/objects.js';
import {
  changesIn,
  essenceOf,
  isSame,
  type Site,
  sitesIn,
  valueAt,
  withSites,
} from '../../../model/succession/sites.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { patchOf } from '../../../reconcile/succession/edit.js';
import { managerOf } from '../../../reconcile/writers/managers.js';
import { type Binding, includes, isDivided, parseBinding, readMark, templateOf } from '../api/binding.js';
import { CLUSTER_RESOURCE_BINDING, POLICY_IDS, RESOURCE_BINDING } from '../api/names.js';
import { allowedBy, candidatesFor, hasStaticWeights, staticWeightsOf, whyUnscheduled } from '../api/placement.js';
import { NAME_LISTS } from '../api/policies.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { keepsShare } from '../eviction/bystanders.js';
import { resumePatch } from '../eviction/hold.js';
import { hasBeenScheduled } from '../eviction/scheduling.js';
import { EDITING, policyFinder, type Revised } from './revised.js';

const APPLIED_PLACEMENT = 'policy.karmada.io/applied-placement';

export function suspendAll(pass: MemberPass, revised: Revised): boolean {
  const { snapshot } = revised;
  const exposed = snapshot.bindings.filter((binding) => {
    const policy = revised.policyOf(binding);
    if (!policy || !isDivided(binding) || whyUnscheduled(binding) || !hasBeenScheduled(binding)) return false;
    // A commit may take days, for which nobody could scale it.
    return !managerOf(policy) || wouldShrink(revised.bindingOf(binding), snapshot);
  });
  for (const binding of exposed)
    pass.patch(binding, {
      metadata: { labels: { [EDITING]: snapshot.name } },
      spec: { suspension: { scheduling: true } },
    });
  for (const binding of snapshot.bindings.filter((it) => revised.isSuspended(it) && revised.policyOf(it))) {
    const message = 'it is not scaled or rescheduled until its policy has been edited, so that no share of it shrinks';
    pass.wait({ object: templateOf(binding), reason: 'SchedulingSuspended', message, remedy: 'See to that edit.' });
  }
  return exposed.length === 0;
}

function wouldShrink(binding: Binding, { clusters }: HubSnapshot): boolean {
  if (!hasStaticWeights(binding)) return false;
  const weights = staticWeightsOf(binding, candidatesFor(binding, clusters, '', { evenIfDown: true }));
  return !binding.spec.clusters.every((share) => keepsShare(share, weights, binding.spec.replicas));
}

/** Returns the UIDs of the bindings that have yet to get an edit from their policy. */
export function awaitBindings(pass: MemberPass, snapshot: HubSnapshot, policies: KubeObject[]): Set<string> {
  const policyOf = policyFinder(policies);
  const behind = new Set<string>();
  for (const binding of snapshot.bindings) {
    const policy = policyOf(binding);
    const lacking = policy ? lackedBy(pass, binding, policy) : [];
    if (lacking.length === 0) continue;
    const [now, then] = [binding, withSites(binding, lacking)].map((it) => allowedBy(it, snapshot.clusters));
    // Its owner may have made that edit, and not want it yet.
    if (isLazy(policy) && binding.spec.clusters.some(({ name }) => now?.has(name) && !then?.has(name))) continue;
    behind.add(binding.metadata.uid);
    if (isLazy(policy)) pass.patch(binding, patchOf(binding, lacking));
    const message = 'it has yet to get the edit of its policy';
    pass.wait({
      object: referenceTo(binding),
      reason: 'EditPending',
      message,
      remedy: "Check Karmada's controller manager.",
    });
  }
  return behind;
}

/** Where the two differ only in which of the two clusters they name. */
function lackedBy({ facts: { succession } }: MemberPass, binding: Binding, policy: KubeObject): Site[] {
  if (!succession) return [];
  return sitesIn(valueAt(policy, '/spec/placement'), NAME_LISTS, '/spec/placement').filter(({ path, value }) => {
    const own = valueAt(binding, path);
    return !isSame(own, value) && isSame(essenceOf(own, succession), essenceOf(value, succession));
  });
}

/** Resumes those whose policy is among these, or is gone. Done when none is suspended. */
export async function resumeAll(
  pass: MemberPass,
  snapshot: HubSnapshot,
  policies: KubeObject[],
  behind: Set<string>,
): Promise<boolean> {
  if (!snapshot.bindings.some(({ metadata }) => metadata.labels[EDITING] === snapshot.name)) return true;
  const policyOf = policyFinder(policies);
  // The snapshot has only a part of each placement.
  const list = [RESOURCE_BINDING, CLUSTER_RESOURCE_BINDING].map((kind) =>
    pass.hub.api.list(kind, { labelSelector: `${EDITING}=${snapshot.name}` }),
  );
  for (const whole of (await Promise.all(list)).flat()) {
    const binding = parseBinding(whole);
    const { uid, labels } = binding.metadata;
    const isClaimed = POLICY_IDS.some((label) => label in labels);
    const policy = policyOf(binding);
    if (
      behind.has(uid) ||
      (isClaimed && !policy) ||
      (policy && lackedBy(pass, binding, policy).length > 0 && !isLazy(policy))
    )
      continue;
    const allowed = allowedBy(binding, snapshot.clusters);
    const fits = snapshot.clusters.every(
      ({ metadata: { name } }) => allowed.has(name) || !includes(binding.spec.clusters, name),
    );
    const [applied, placement] = [
      readMark(z.unknown(), whole.metadata.annotations[APPLIED_PLACEMENT]),
      valueAt(whole, '/spec/placement'),
    ];
    // Whatever else its owner has changed meanwhile is the scheduler's to act on.
    const isOnlyRenamed = isSame(essenceOfPlacement(pass, applied), essenceOfPlacement(pass, placement));
    const annotations = fits && isOnlyRenamed ? { [APPLIED_PLACEMENT]: JSON.stringify(placement) } : {};
    pass.patch(binding, { metadata: { labels: { [EDITING]: null }, annotations }, spec: resumePatch(binding).spec });
  }
  return false;
}

function essenceOfPlacement({ facts: { succession } }: MemberPass, placement: unknown): unknown {
  const object = { spec: { placement } };
  return withSites(
    object,
    succession ? changesIn(object, NAME_LISTS, ({ value }) => essenceOf(value, succession)) : [],
  );
}

/** Karmada carries an edit of such a policy to a binding only when the workload is next changed. */
const isLazy = (policy?: KubeObject): boolean => valueAt(policy, '/spec/activationPreference') === 'Lazy';
