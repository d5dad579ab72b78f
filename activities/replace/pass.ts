import type { KubeObject } from '../../kube/objects.js';
import type { Ledger } from '../../model/ledger.js';
import type { Reference } from '../../model/reference.js';
import type { Facts } from '../../model/summary.js';
import { MemberPass } from '../../reconcile/adapter/contract.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { readPolicies } from '../../reconcile/adapter/policies.js';
import { CLAIM, isCordoned } from '../../reconcile/cluster/claim.js';
import { MemberSession } from '../../reconcile/member-session.js';

type Record = NonNullable<Facts['succession']>;

export class ReplaceSession extends MemberSession {
  override async beginPass(draft: Ledger, fresh: boolean): Promise<ReplacePass> {
    return new ReplacePass(this, (await super.beginPass(draft, fresh)).hub, draft, fresh);
  }
}

/** Its member is the old cluster. It edits policies itself, and leaves every move to its teardowns. */
export class ReplacePass extends MemberPass {
  declare readonly session: ReplaceSession;
  private listed?: Promise<KubeObject[]>;

  get successor(): Reference {
    const { successor } = this.summary.request;
    if (!successor) throw new Error('A replace names a successor.');
    return successor;
  }

  get record(): Record {
    if (!this.facts.succession) throw new Error('A replace is planned first.');
    return this.facts.succession;
  }

  note(change: Partial<Record>): void {
    this.facts.succession = { ...this.record, ...change };
  }

  /** Read afresh in each pass. */
  policies(): Promise<KubeObject[]> {
    const { overrides, others } = this.hub.succession.kinds;
    const standing = (it: KubeObject): KubeObject[] => (it.metadata.deletionTimestamp ? [] : [it]);
    return (this.listed ??= readPolicies(this.hub.api, [...overrides, ...others], standing));
  }

  isOverride({ kind }: KubeObject): boolean {
    return this.hub.succession.kinds.overrides.some((it) => it.kind === kind);
  }

  async findSuccessor(): Promise<MemberCluster | undefined> {
    const clusters = await this.hub.clusters();
    return clusters.find(({ metadata }) => metadata.uid === this.successor.uid && !metadata.deletionTimestamp);
  }

  /** The successor, if it can take workloads. Otherwise it notes the wait. */
  async readySuccessor(): Promise<MemberCluster | undefined> {
    const cluster = await this.findSuccessor();
    const message = whyUnready(cluster);
    const remedy = this.summary.pastPointOfNoReturn ? 'Bring it back.' : 'Bring it back, or cancel.';
    if (message) this.wait({ object: this.successor, reason: 'SuccessorDown', message, remedy, atOnce: true });
    return message ? undefined : cluster;
  }
}

export function whyUnready(cluster?: MemberCluster): string | undefined {
  if (!cluster) return 'the hub no longer has it';
  if (!cluster.ready) return 'the hub does not see it ready';
  return isCordoned(cluster) || CLAIM in cluster.metadata.annotations
    ? 'a teardown has cordoned or claimed it'
    : undefined;
}
