// A surge keeps its new copy from taking anything over. Any other new copy does so as it lands, so it is asked first.
import { NAMESPACE, referenceTo } from '../../../kube/objects.js';
import type { Reference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { answerOf, OtherMembers } from '../../../reconcile/evidence/other-members.js';
import { MemberView } from '../../../reconcile/member/view.js';
import { Memo } from '../../../reconcile/memo.js';
import type { Cluster } from '../api/cluster.js';
import type { Placement } from '../api/objects.js';
import type { HubSnapshot, Move } from '../api/snapshot.js';
import { takesNothingOver } from './edits.js';
import type { Ask } from './verdicts.js';

const views = new Memo<MemberView>();

export function takeoverOf(object: Reference, cluster: string): Ask {
  const message = 'that cluster has its own, which the replacement would overwrite and own';
  return { object: { ...object, cluster }, reason: 'Takeover', message, remedy: 'Remove it there' };
}

/** What an unguarded new copy would take over in any cluster on which it may land. */
export async function takeoversBy(
  pass: MemberPass,
  snapshot: HubSnapshot,
  { manifests }: Move,
  placement: Placement,
): Promise<Ask[]> {
  if (placement.spec.policy.placementType !== 'PickN') return [];
  return takeoversIn(pass, snapshot.candidatesFor(placement), manifests, placement);
}

export async function takeoversIn(
  pass: MemberPass,
  clusters: Cluster[],
  manifests: { object: Reference }[],
  placement: Placement,
): Promise<Ask[]> {
  const objects = manifests.map(({ object }) => object).filter(({ kind }) => kind !== NAMESPACE.kind);
  if (takesNothingOver(placement) || objects.length === 0) return [];
  const asks: Ask[] = [];
  const unseen: string[] = [];
  for (const cluster of clusters) {
    const own = await ownAmong(pass, cluster, objects);
    if (typeof own === 'string') unseen.push(cluster.metadata.name);
    else asks.push(...own.map((object) => takeoverOf(object, cluster.metadata.name)));
  }
  if (unseen.length > 0)
    asks.push({
      object: referenceTo(placement),
      reason: 'TakeoverUnknown',
      message: `its new copy would overwrite any object of the same name, and these clusters could not be checked: ${unseen.sort().join(', ').slice(0, 300)}`,
      remedy: "Name their kubeconfigs under the config's members, or set its whenToTakeOver to Never",
    });
  return asks;
}

/** Those that the cluster has and no placement owns, or why it cannot be seen. */
async function ownAmong(pass: MemberPass, cluster: Cluster, objects: Reference[]): Promise<Reference[] | string> {
  const entry = await pass.session.cache(OtherMembers).enter(pass, cluster);
  if (!entry.api) return entry.why;
  const { name } = cluster.metadata;
  const member = views.get(pass, name, () => new MemberView(entry.api, name, false, ''));
  const found = await answerOf(Promise.all(objects.map((object) => member.find(object))));
  if (typeof found === 'string') return found;
  return objects.filter((_, index) =>
    found[index]?.metadata.ownerReferences.every((it) => !pass.hub.marks.isOwner(it)),
  );
}
