import type { KubeClient } from '../../kube/client.js';
import type { Ledger } from '../../model/ledger.js';
import type { RollCluster } from '../../model/roll/clusters.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { Pass } from '../../reconcile/pass.js';
import { Session } from '../../reconcile/session.js';

/** A roll only reads the hub's clusters. Its drains and uncordons make every write. */
export class RollSession extends Session<RollPass> {
  beginPass(draft: Ledger): Promise<RollPass> {
    return Promise.resolve(new RollPass(this, draft));
  }

  async clientFor(): Promise<KubeClient> {
    return (await this.connected()).api;
  }

  async members(): Promise<MemberCluster[]> {
    await this.closeIfOutdated();
    return (await (await this.confirmed()).hub()).clusters();
  }
}

export class RollPass extends Pass {
  /** The clusters at which it cannot go on without a person. */
  readonly stuck = new Set<string>();
  private listed?: Promise<MemberCluster[]>;

  constructor(
    readonly session: RollSession,
    draft: Ledger,
  ) {
    super(session.summary, draft, true);
  }

  /** The roll's own, in their order. */
  get clusters(): RollCluster[] {
    return this.ledger.sorted('roll');
  }

  /** All that the hub has. */
  members(): Promise<MemberCluster[]> {
    return (this.listed ??= this.session.members());
  }

  async memberOf({ target }: RollCluster): Promise<MemberCluster | undefined> {
    return (await this.members()).find(({ metadata }) => metadata.uid === target.uid && !metadata.deletionTimestamp);
  }
}
