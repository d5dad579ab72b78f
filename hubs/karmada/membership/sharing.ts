import { CLUSTER_ROLE, CLUSTER_ROLE_BINDING, type PartialObject, referenceTo } from '../../../kube/objects.js';
import type { Keeping } from '../../../model/kept.js';
import type { Entry, Kept, Risk } from '../../../model/lists.js';
import type { Reason } from '../../../model/reasons.js';
import { addressOf, describe, type Kind, toReference } from '../../../model/reference.js';
import { keptCodeOf } from '../../../model/stored-sentences.js';
import type { MemberPass, Sharing } from '../../../reconcile/adapter/contract.js';
import { JOINED_TWICE, OTHER_HUB } from '../../../reconcile/adapter/facts.js';
import { BINDING_KINDS, readUsers, unlessForbidden, type User } from '../../../reconcile/member/uses.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { templateOf } from '../api/binding.js';
import { type Cluster, usualCluster } from '../api/cluster.js';
import { isManaged, linkOf } from '../api/marks.js';
import { clusterOfNamespace, executionNamespaceOf, WORK, WORK_ID } from '../api/names.js';
import type { HubSnapshot } from '../api/snapshot.js';
import { parseWork } from '../api/work.js';
import { findAgents } from './agent.js';
import { IMPERSONATOR, impersonatorAccount, JOIN_ROLE_PREFIX, joinObjects } from './grant.js';
import { findAll, handOverPermissions, handOverSecrets, secretsOf, usersOfSecret } from './registration.js';

const NAMESAKE: Keeping = {
  reason: 'another hub has joined this cluster under the same name, and uses it too',
  code: 'Namesake',
};

const isMachinery: Sharing['isMachinery'] = ({ kind, metadata }) =>
  metadata.name === IMPERSONATOR && [CLUSTER_ROLE.kind, CLUSTER_ROLE_BINDING.kind].includes(kind);

export function sharingOf(snapshotOf: (pass: MemberPass) => Promise<HubSnapshot>): Sharing {
  const known = new WeakMap<MemberView, Stakes>();
  async function stakesIn(pass: MemberPass, member: MemberView): Promise<Stakes> {
    const stakes = known.get(member) ?? (await Stakes.read(pass, await snapshotOf(pass), member));
    known.set(member, stakes);
    return stakes;
  }
  return {
    groups: /\.karmada\.io$/,
    templates: async (pass) => (await snapshotOf(pass)).bindings.map(templateOf),
    isHubItself: async (pass, member) =>
      (member?.id ?? (await pass.hub.cluster())?.memberId) === pass.summary.request.hub.id,
    otherMemberships: async (pass, member) => (await stakesIn(pass, member)).memberships(),
    unreadMemberships: [OTHER_HUB],
    claimedByOthers: async (pass, member, present) =>
      member ? (await stakesIn(pass, member)).claims(present) : unseenClaims(pass),
    isMachinery,
    isFromJoining: ({ target }, { kind, metadata: { name } }) =>
      Promise.resolve(kind === 'Lease' ? name === target.name : name === `system:karmada:${target.name}:agent-work`),
    neededInNamespace: async (pass) =>
      othersIn(pass, await snapshotOf(pass)).flatMap((other) =>
        secretsOf(other)
          .filter(({ namespace }) => namespace === pass.hub.namespace)
          .map((secret) => ({ ...secret, reason: `the Cluster ${other.metadata.name} uses it` })),
      ),
    async handOverPermissions(pass) {
      const snapshot = await snapshotOf(pass);
      return handOverPermissions(pass.hub.api, ownIn(pass, snapshot), snapshot.clusters);
    },
    async handOver(pass) {
      const snapshot = await snapshotOf(pass);
      return handOverSecrets(pass, ownIn(pass, snapshot), snapshot.clusters);
    },
  };
}

function ownIn({ target }: MemberPass, snapshot: HubSnapshot): Cluster {
  return snapshot.clusters.find(({ metadata }) => metadata.uid === target.uid) ?? usualCluster(target.name);
}

function othersIn({ target }: MemberPass, snapshot: HubSnapshot): Cluster[] {
  return snapshot.clusters.filter(({ metadata }) => metadata.name !== target.name);
}

/** Every hub of a member writes the same impersonator role, and Karmada deletes it with any hub's Work. */
async function unseenClaims(pass: MemberPass): Promise<Entry[]> {
  // Nothing is deleted in a member that is down.
  if (await pass.hub.downtime(pass)) return [];
  return pass.ledger
    .items('inventory')
    .filter((placed) => isMachinery({ ...placed, metadata: placed }))
    .map((placed) => ({ ...toReference(placed), reason: 'not seen: another hub may use it' }));
}

/** Who else has joined the member. */
class Stakes {
  private constructor(
    private readonly pass: MemberPass,
    private readonly snapshot: HubSnapshot,
    private readonly member: MemberView,
    /** This hub's other names for the member. */
    private readonly twins: Cluster[],
    private readonly bindings: User[],
    /** The names under which the member shows that it has been joined, besides the target's. */
    private readonly otherNames: string[],
    private readonly hasNamesake: boolean,
  ) {}

  static async read(pass: MemberPass, snapshot: HubSnapshot, member: MemberView): Promise<Stakes> {
    const own = ownIn(pass, snapshot);
    const sharers = own.spec.secretRef ? usersOfSecret(own.spec.secretRef, own, snapshot.clusters) : [];
    const isTwin = (other: Cluster): boolean =>
      other.memberId
        ? other.memberId === member.id
        : sharers.includes(other) ||
          (!other.hasAgent && !!own.spec.apiEndpoint && other.spec.apiEndpoint === own.spec.apiEndpoint);
    const bindings = await readUsers(member, BINDING_KINDS);
    const agents = (await findAgents(member.api).catch(unlessForbidden)) ?? [];
    const prefix = `${JOIN_ROLE_PREFIX}karmada-`;
    const names = [
      ...bindings.flatMap(({ metadata: { name } }) => (name.startsWith(prefix) ? [name.slice(prefix.length)] : [])),
      ...agents.flatMap(({ clusterName }) => clusterName ?? []),
    ];
    const otherNames = [...new Set(names)].filter((name) => name !== snapshot.name).sort();
    const twins = othersIn(pass, snapshot).filter(isTwin);
    return new Stakes(pass, snapshot, member, twins, bindings, otherNames, await showsNamesake(pass, snapshot, member));
  }

  memberships(): Risk[] {
    const risk = (reason: Reason, how: string, names: string[]): Risk[] =>
      names.length > 0
        ? [{ object: this.pass.target, reason, message: `${how} ${names.join(', ').slice(0, 300)}` }]
        : [];
    const twins = this.twins.map(({ metadata }) => metadata.name);
    const elsewhere = this.otherNames.filter((name) => !twins.includes(name));
    return [
      ...risk(JOINED_TWICE, 'the same cluster stays in this hub as', twins),
      ...risk(OTHER_HUB, 'it shows a membership of another hub, as', [
        ...elsewhere,
        ...(this.hasNamesake ? [this.snapshot.name] : []),
      ]),
    ];
  }

  async claims(present: PartialObject[]): Promise<Kept[]> {
    const placedByTwins = await this.placedByTwins();
    const claim = (object: PartialObject, why?: string | Keeping): Kept[] =>
      why ? [{ ...referenceTo(object, this.member.name), ...(typeof why === 'string' ? { reason: why } : why) }] : [];
    const own = ownIn(this.pass, this.snapshot);
    const [borrower] = [
      ...(own.spec.secretRef ? usersOfSecret(own.spec.secretRef, own, this.snapshot.clusters) : []),
      ...this.twins.filter(({ hasAgent, metadata }) => !hasAgent && !this.otherNames.includes(metadata.name)),
    ];
    const forAccount = this.hasNamesake
      ? NAMESAKE
      : borrower && `the Cluster ${borrower.metadata.name} may reach the member with it`;
    const forImpersonator = forAccount ?? (this.twins[0] && `the Cluster ${this.twins[0].metadata.name} uses it too`);
    const joined = await findAll(this.member.api, forAccount ? joinObjects(own) : []);
    const impersonator = await findAll(this.member.api, forImpersonator ? impersonatorAccount(own) : []);
    return [
      ...present.flatMap((object) =>
        claim(
          object,
          isManaged(object) ? (placedByTwins.get(addressOf(referenceTo(object))) ?? this.whoseElse(object)) : undefined,
        ),
      ),
      ...joined.flatMap((object) => claim(object, forAccount)),
      ...impersonator.flatMap((object) => claim(object, forImpersonator)),
    ];
  }

  /** Karmada deletes whatever is labelled as managed, whichever hub or name that is for. */
  private whoseElse(object: PartialObject): string | Keeping | undefined {
    const { pass, snapshot, member } = this;
    const writer = clusterOfNamespace(linkOf(object, 'work.karmada.io/namespace'));
    if (writer && writer !== snapshot.name) return `it is placed under the name ${writer} too`;
    if (this.hasNamesake && (isMachinery(object) || isFromUnknownWork(pass, snapshot, object))) return NAMESAKE;
    if (!isMachinery(object))
      return member.id === pass.summary.request.hub.id ? "it is the hub's own template" : undefined;
    const [other] = [...this.twins.map(({ metadata }) => metadata.name), ...this.otherNames];
    if (other) return `the member has also been joined as ${other}, which uses it too`;
    const address = addressOf(referenceTo(object));
    const user = this.bindings.find((it) => !isMachinery(it) && it.uses.map(addressOf).includes(address));
    return user && `${describe(referenceTo(user))} uses it`;
  }

  private async placedByTwins(): Promise<Map<string, string>> {
    const placed = new Map<string, string>();
    for (const { name } of this.twins.map(({ metadata }) => metadata)) {
      const { items } = await this.pass.hub.api.snapshot(WORK, { namespace: executionNamespaceOf(name) }, parseWork);
      for (const { object } of items.flatMap(({ manifests }) => manifests))
        placed.set(addressOf(object), `the Cluster ${name}, which is the same cluster, has it placed too`);
    }
    return placed;
  }
}

/**
 * Two hubs that give a member one name differ only in the id that each writes on the impersonator role. They take
 * turns at that, so having seen the other's once is remembered.
 */
async function showsNamesake(pass: MemberPass, snapshot: HubSnapshot, member: MemberView): Promise<boolean> {
  if (pass.ledger.items('shared').some((kept) => keptCodeOf(kept) === 'Namesake')) return true;
  const kinds: Kind[] = [CLUSTER_ROLE, CLUSTER_ROLE_BINDING];
  const written = await findAll(
    member.api,
    kinds.map((kind) => ({ ...kind, name: IMPERSONATOR })),
  );
  // Until this hub has written it, the id may be that of an earlier membership.
  const pending = snapshot.works.some(({ origin, applied }) => origin === 'plumbing' && !applied);
  return (
    !pending &&
    written.some(
      (object) =>
        linkOf(object, 'work.karmada.io/namespace') === executionNamespaceOf(snapshot.name) &&
        isFromUnknownWork(pass, snapshot, object),
    )
  );
}

function isFromUnknownWork({ ledger }: MemberPass, snapshot: HubSnapshot, object: PartialObject): boolean {
  const id = object.metadata.labels[WORK_ID];
  const expected = ledger.find('inventory', referenceTo(object, snapshot.name))?.placedBy;
  return !!id && !!expected && id !== expected && !snapshot.works.some((work) => work.id === id);
}
