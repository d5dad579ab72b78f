import { Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import type { KubeClient } from '../../kube/client.js';
import type { Ledger } from '../../model/ledger.js';
import type { Reference } from '../../model/reference.js';
import { remedyOf, unmoor } from '../../model/remedy.js';
import type { Orphan } from '../../model/sweep-orphans.js';
import { type SweepOptions, sweepOptionsSchema } from '../../model/sweep.js';
import type { HubLease } from '../../reconcile/hub-pool.js';
import { OwnServer } from '../../reconcile/orphans/own-server.js';
import { DirectReads } from '../../reconcile/orphans/reads.js';
import { type SweepContext, OrphanScan } from '../../reconcile/orphans/scan.js';
import { Pass } from '../../reconcile/pass.js';
import { Session } from '../../reconcile/session.js';
import { contextOf } from './context.js';
import { enterMember } from './members.js';
import { Tally } from './tally.js';

/** A worker's connections for one sweep. It keeps no watch, so every pass is fresh. */
export class SweepSession extends Session<SweepPass> {
  /** When the plan was last compared with the hub. */
  checkedAt = 0;
  private readonly members = new Map<string, Promise<KubeClient>>();

  beginPass(draft: Ledger): Promise<SweepPass> {
    return Promise.resolve(new SweepPass(this, draft));
  }

  async context(): Promise<SweepContext> {
    await this.closeIfOutdated();
    return workerContext(this, await this.confirmed());
  }

  async clientFor({ cluster: name }: Reference): Promise<KubeClient> {
    if (!name) return (await this.connected()).api;
    const enter = async (): Promise<KubeClient> => {
      const context = await this.context();
      const scan = new OrphanScan(context, new DirectReads(context.api));
      const cluster = await scan.cluster(name);
      if (!cluster) throw new Error(`The hub has no cluster ${name}`);
      return (await enterMember(cluster, scan)).api;
    };
    const client = this.members.get(name) ?? enter();
    this.members.set(name, client);
    client.catch(() => this.members.delete(name));
    return client;
  }

  override close(): void {
    const ignore = (): void => undefined;
    super.close();
    for (const client of this.members.values()) client.then((api) => api.close(), ignore);
    this.members.clear();
  }
}

/** For an activity of a sweep, or of one of its teardowns. */
export async function workerContext(session: Session, lease: Pick<HubLease, 'api' | 'hub'>): Promise<SweepContext> {
  const { request } = session.summary;
  const { client, cancellationSignal: signal } = Context.current();
  const { kubeconfigs, serverId = '' } = session.deps;
  return contextOf({
    hubId: request.hub.id,
    hub: await lease.hub(),
    api: lease.api,
    source: await session.source(),
    kubeconfigs,
    protect: request.protect,
    server: new OwnServer(() => Promise.resolve({ client, id: serverId })),
    limits: { ...request.options, ...sweepOptionsSchema.parse(request.sweep ?? {}) },
    signal,
  });
}

export class SweepPass extends Pass {
  readonly sweep: SweepOptions;
  readonly hubId: string;
  readonly client: Client = Context.current().client;
  private tallied?: Promise<Tally>;

  constructor(
    readonly session: SweepSession,
    draft: Ledger,
  ) {
    super(session.summary, draft, true);
    this.sweep = sweepOptionsSchema.parse(this.summary.request.sweep ?? {});
    this.hubId = this.summary.request.hub.id;
  }

  /** The orphans that it is to remove, and has not finished with. */
  get unfinished(): Orphan[] {
    const isOpen = ({ action, state = 'begun' }: Orphan): boolean => action !== 'none' && state === 'begun';
    return this.ledger.sorted('orphans').filter(isOpen);
  }

  /** One reading serves the whole pass, so that what it writes rests on what it counted. */
  tally(): Promise<Tally> {
    return (this.tallied ??= this.session.context().then((context) => Tally.read(context)));
  }

  async saveTally(): Promise<void> {
    // A schedule also dates the slots of others, or one that a stopped sweep has left would never run out.
    const concerns = ({ reason, standing }: Orphan): boolean =>
      reason === 'ClusterDead' && (standing?.maxPerDay ?? this.sweep.schedule) !== undefined;
    if (this.tallied ?? this.ledger.items('orphans').some(concerns)) (await this.tally()).save(this);
  }

  update(orphan: Orphan, change: Partial<Orphan>): void {
    this.ledger.put('orphans', { ...orphan, ...change });
  }

  /** Gives an orphan up, and says why on the receipt. */
  leave(orphan: Orphan, reason: string): void {
    this.update(orphan, { state: 'left' });
    this.ledger.put('receipt.kept', { ...orphan.object, reason });
  }

  /** Something is under way that needs nobody. */
  busyWith(object: Reference, message: string, id?: string): void {
    const remedy = id ? remedyOf('Wait, or follow it', unmoor('resume', id)) : { remedy: 'Wait.' };
    this.wait({ object, reason: 'TeardownRunning', message, ...remedy, imminent: true });
  }
}
