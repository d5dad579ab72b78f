import type { Reference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import type { Summary } from '../../model/summary.js';
import type { Departure } from '../hubs/hub.js';
import type { KubeconfigLookup } from '../known-clusters.js';
import type { KubeClient } from '../kube/client.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { MemberAccess } from '../member/access.js';
import type { MemberView } from '../member/view.js';
import { type HubLease, type HubPool, versionOf } from './hub-pool.js';
import { Patience } from './patience.js';

export interface Surroundings {
  kubeconfigs: KubeconfigLookup;
  hubs: HubPool;
  /** Tells this Temporal server's claims from another's. Unset in a dry run, which claims nothing. */
  serverId?: string;
}

interface Connection {
  lease: HubLease;
  api: KubeClient;
  departure: Departure;
}

/** A worker's connections and caches for one teardown. All of it is disposable. */
export class Session {
  readonly patience = new Patience();
  /** Counts the changes that watches have seen on the hub. */
  changes = 0;
  private connection?: Promise<Connection>;
  private readonly access: MemberAccess;

  constructor(
    readonly surroundings: Surroundings,
    public summary: Summary,
  ) {
    this.access = new MemberAccess(surroundings.kubeconfigs);
  }

  /** Connects anew if the state folder now names another kubeconfig, or that file has changed. */
  async hub(): Promise<Departure> {
    const version = await versionOf(await this.source());
    if (this.connection && (await this.connected()).lease.version !== version) this.close();
    return (await this.connected()).departure;
  }

  /** Lists everything again. Whatever now answers at the address must still be the same hub, or "gone" means nothing. */
  async refresh(): Promise<void> {
    const { api, departure } = await this.connected();
    await this.confirmHub(api);
    await departure.refresh();
  }

  async member(): Promise<MemberView | undefined> {
    return this.access.view((await this.connected()).departure, this.summary);
  }

  async clientFor(object: Reference): Promise<KubeClient> {
    const { api, departure } = await this.connected();
    return object.cluster ? this.access.client(departure, this.summary) : api;
  }

  close(): void {
    const disconnect = ({ lease, departure }: Connection): void => {
      departure.close();
      lease.release();
    };
    this.connection?.then(disconnect, () => undefined);
    this.connection = undefined;
    this.access.close();
  }

  private connected(): Promise<Connection> {
    return (this.connection ??= this.connect().catch((error: unknown) => {
      this.connection = undefined;
      throw error;
    }));
  }

  private async source(): Promise<KubeconfigSource> {
    const { id, name } = this.summary.request.hub;
    const source = await this.surroundings.kubeconfigs.find('hubs', id);
    if (!source) throw new Error(`This worker has no kubeconfig for the hub ${name}`);
    return source;
  }

  private async connect(): Promise<Connection> {
    const source = await this.source();
    const lease = this.surroundings.hubs.lease(source, await versionOf(source));
    try {
      await this.confirmHub(lease.api);
      const departure = (await lease.hub()).depart(this.summary.request.target, () => (this.changes += 1));
      return { lease, api: lease.api, departure };
    } catch (error) {
      lease.release();
      throw error;
    }
  }

  private async confirmHub(api: KubeClient): Promise<void> {
    const { id, name } = this.summary.request.hub;
    const reached = await api.identity();
    if (reached === id) return;
    throw new Refusal('WrongHub', `The kubeconfig for ${name} now reaches another cluster: ${reached}, not ${id}.`);
  }
}
