import { z } from 'zod';
import { type KubeObject, listOf, type PartialObject, referenceTo, SERVICE_ACCOUNT } from '../../../kube/objects.js';
import type { Risk } from '../../../model/lists.js';
import type { Reason } from '../../../model/reasons.js';
import type { Reference } from '../../../model/reference.js';
import type { Claimed, MemberPass, Sharing } from '../../../reconcile/adapter/contract.js';
import { JOINED_TWICE, OTHER_HUB } from '../../../reconcile/adapter/facts.js';
import { unlessForbidden } from '../../../reconcile/member/uses.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { type AppliedWork, listAppliedWorks } from '../api/applied-works.js';
import type { Cluster } from '../api/cluster.js';
import { memberNamespaceOf, PLACEMENTS } from '../api/names.js';
import { appliedResourceSchema } from '../api/objects.js';
import { mayBeTended, takenUp } from './rejoined.js';

const selectionSchema = z.object({ selectedResources: listOf(appliedResourceSchema) }).prefault({});

export function sharingOf(clusters: () => Promise<Cluster[]>): Sharing {
  return {
    groups: /\.(kubernetes-fleet\.io|kubefleet\.dev|fleet\.azure\.com)$/,
    templates,
    isHubItself,
    otherMemberships: async (pass, member) => otherMemberships(pass, member, await clusters()),
    unreadMemberships: [OTHER_HUB, JOINED_TWICE],
    claimedByOthers: async (pass, member, present) =>
      member ? claimedByOthers(pass, member, present, await clusters()) : [],
    mayBeTended: async (pass, member) => mayBeTended(pass, member, await clusters()),
    isMachinery: () => false,
    async isFromJoining({ target }, { kind, metadata }) {
      const identity = (await clusters()).find((it) => it.metadata.uid === target.uid)?.spec.identity;
      const account =
        kind === SERVICE_ACCOUNT.kind ? metadata.name : metadata.annotations['kubernetes.io/service-account.name'];
      return identity !== undefined && identity.namespace === metadata.namespace && identity.name === account;
    },
    neededInNamespace: async ({ hub, target }) =>
      (await clusters()).flatMap(({ metadata, spec: { identity } }) =>
        metadata.name !== target.name && identity?.namespace === hub.namespace
          ? [{ ...SERVICE_ACCOUNT, ...identity, reason: `it is the identity of ${metadata.name}` }]
          : [],
      ),
    // A MemberCluster owns its namespace and nothing outside it that another could name.
    handOver: () => Promise.resolve(true),
  };
}

async function templates({ hub }: MemberPass): Promise<Reference[]> {
  const selected = ({ status }: KubeObject): Reference[] => selectionSchema.parse(status).selectedResources;
  const lists = await Promise.all(PLACEMENTS.map((kind) => hub.api.snapshot(kind, {}, selected)));
  return lists.flatMap(({ items }) => items.flat());
}

/** An agent keeps its AppliedWorks in its own cluster, so a hub has those of its own Works only if it is that cluster. */
async function isHubItself(pass: MemberPass, member: MemberView | undefined): Promise<boolean> {
  if (member) return member.id === pass.summary.request.hub.id;
  const applied = (await listAppliedWorks(pass.hub.api).catch(unlessForbidden)) ?? [];
  const works = new Set((await pass.hub.works(pass)).map(({ metadata }) => metadata.name));
  return applied.some(({ metadata, spec }) => spec.workNamespace === pass.hub.namespace && works.has(metadata.name));
}

async function othersAppliedWorks({ hub }: MemberPass, member: MemberView): Promise<AppliedWork[]> {
  return (await listAppliedWorks(member.api)).filter(({ spec }) => spec.workNamespace !== hub.namespace);
}

async function otherMemberships(pass: MemberPass, member: MemberView, clusters: Cluster[]): Promise<Risk[]> {
  const namespaces = [
    ...new Set((await othersAppliedWorks(pass, member)).map(({ spec }) => spec.workNamespace)),
  ].sort();
  const ofThisHub = new Set(clusters.map(({ metadata }) => memberNamespaceOf(metadata.name)));
  const risk = (reason: Reason, whose: string, from: string[]): Risk[] => {
    const message = `it has Works of ${whose}, from ${from.join(', ').slice(0, 300)}`;
    return from.length > 0 ? [{ object: pass.target, reason, message }] : [];
  };
  const twins = namespaces.filter((it) => ofThisHub.has(it));
  const foreign = namespaces.filter((it) => !ofThisHub.has(it));
  const [claim] = twins.length > 0 ? [] : (await takenUp(pass, member, clusters)).values();
  return [
    ...(claim
      ? [
          {
            object: pass.target,
            reason: JOINED_TWICE,
            message: `something in it may belong to another member: ${claim.reason}`,
          },
        ]
      : []),
    ...risk(JOINED_TWICE, 'another member of this hub', twins),
    ...risk(OTHER_HUB, 'another membership', foreign),
  ];
}

/** An agent uses and deletes the AppliedWork that has its Work's name, whichever membership made it. */
async function claimedByOthers(
  pass: MemberPass,
  member: MemberView,
  present: PartialObject[],
  clusters: Cluster[],
): Promise<Claimed[]> {
  const others = await takenUp(pass, member, clusters);
  for (const { metadata, spec } of await othersAppliedWorks(pass, member))
    others.set(metadata.uid, { reason: `it is placed from ${spec.workNamespace} too` });
  return present.flatMap((object) => {
    const other = [object.metadata, ...object.metadata.ownerReferences].map(({ uid }) => others.get(uid)).find(Boolean);
    const placed = pass.ledger.find('inventory', referenceTo(object, member.name));
    return other && placed && pass.hub.marks.prove(object, placed)
      ? [{ ...referenceTo(object, member.name), ...other }]
      : [];
  });
}
