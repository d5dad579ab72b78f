import type { KubeconfigLookup } from '../config/known-clusters.js';
import type { Teardowns } from '../history/teardowns.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { Refusal } from '../model/refusal.js';
import type { Handover } from '../model/succession/record.js';
import type { Summary } from '../model/summary.js';
import { WaitTracker } from './wait-tracker.js';

export interface Dependencies {
  kubeconfigs: KubeconfigLookup;
  /** Tells this Temporal server's claims from another's. Unset in a dry run, which claims nothing. */
  serverId?: string;
  teardowns?: Teardowns;
  /** In a replace's rehearsal: the edits to take for made. */
  foreseen?: Handover;
}

/** What a worker remembers of one teardown from pass to pass. All of it is disposable. */
export class SessionState {
  readonly waitTracker = new WaitTracker();
  private readonly caches = new Map<unknown, { close?(): void }>();

  constructor(
    readonly deps: Dependencies,
    public summary: Summary,
  ) {}

  /** The session's one instance of a class that a step keeps readings or connections in. */
  cache<T extends object>(Cache: new () => T): T {
    if (!this.caches.has(Cache)) this.caches.set(Cache, new Cache());
    return this.caches.get(Cache) as T;
  }

  async source(): Promise<KubeconfigSource> {
    const { id, name } = this.summary.request.hub;
    const source = await this.deps.kubeconfigs.find('hubs', id);
    if (!source) throw new Refusal('NoHubAccess', `This worker has no kubeconfig for the hub ${name}`);
    return source;
  }

  /** Ends its connections. The next pass makes new ones. */
  close(): void {
    for (const cache of this.caches.values()) cache.close?.();
  }
}
