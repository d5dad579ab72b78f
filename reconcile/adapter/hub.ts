import type { KubeClient } from '../../kube/client.js';
import type { Permission } from '../../kube/permissions.js';
import type { ClusterReader } from '../../kube/reader.js';
import { groupKind, groupOf, type Kind, type Reference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import type { OrphanRules } from '../orphans/scan.js';
import type { HubLinks } from '../tree/scan.js';
import type { MemberOperations } from './contract.js';
import type { Fleet, MemberCluster } from './facts.js';
import type { HubLayout } from './links.js';
import type { Signs } from './signs.js';

/** All that unmoor knows of one kind of hub. */
export interface Adapter {
  readonly signs: Signs;
  readonly links: HubLinks;
  open(api: KubeClient): Hub;
}

/** A hub, with the watches that all of a worker's teardowns on it share. */
export interface Hub extends Fleet {
  readonly layout: HubLayout;
  readonly orphans: OrphanRules;
  /** The hub's own kind of quota, which a plan reads if it may. */
  readonly quotaKind?: Kind;
  /** The values of unmoor's chart that are this hub's own. */
  readonly chartValues?: {
    /** What grants a permission, if `rbac.hub` does not. */
    granting(permission: Permission): string | undefined;
    /** What lists the members whose `agentRights` may be deleted. */
    agents: string;
  };
  /** As `clusters`, but from the watches, so it may lag. */
  watchedClusters(): Promise<MemberCluster[]>;
  /** `onChange` is called when something changes that they depend on. */
  operationsFor(target: Reference, onChange: () => void): MemberOperations;
  close(): void;
}

/** Picks the adapter for a cluster by what that serves. */
export class Adapters {
  readonly signs: Signs[];

  constructor(readonly all: Adapter[]) {
    this.signs = all.map(({ signs }) => signs);
  }

  async open(api: KubeClient): Promise<Hub> {
    const groups = (await api.discovery.groups()).map(({ name }) => name);
    const adapter = this.all.find(({ signs }) => groups.includes(groupOf(signs.clusterKind)));
    if (adapter) return adapter.open(api);
    const expected = this.signs.map(({ name, clusterKind }) => `${groupOf(clusterKind)} (${name})`).join(' or ');
    throw new Refusal(
      'NotAHub',
      `${new URL(api.transport.server).origin} is not a hub: it does not serve ${expected}. Check --context.`,
    );
  }

  /** Undefined for a cluster that is no hub. */
  linksOf(cluster: ClusterReader): HubLinks | undefined {
    return this.all.find(({ links }) => cluster.served(groupKind(links.workKind)))?.links;
  }

  /** What to do about a write that some hub's own guard refused. */
  remedyFor(refusal: string): string | undefined {
    return this.all.map(({ links }) => links.remedyFor?.(refusal)).find(Boolean);
  }
}
