import { findConfig } from '../../worker/config.js';
import { type HubLocation, locateHub } from '../hub-access.js';
import type { MetricsInput } from '../inputs.js';
import { Problem } from './problem.js';

/** What the server adds to a request that names the hub. */
type ServedHub = HubLocation & Pick<MetricsInput, 'metricsUrls'>;

/** The hubs that callers can name. */
export class ServedHubs {
  private readonly locations: Map<string, ServedHub>;
  private readonly identities = new Map<string, string>();

  constructor(
    locations: HubLocation[],
    private readonly configFile?: string,
    metricsUrls?: string[],
  ) {
    // Pinned, so that neither a later `kubectl config use-context` nor one more hub in the config changes what a name means.
    this.locations = new Map(
      locations.map((where) => {
        const { name, config, source } = locateHub(where);
        const pinned = { config: where.config, kubeconfig: where.kubeconfig, context: source.context };
        return [name, { ...(config ? { config: configFile, hub: name } : pinned), metricsUrls }];
      }),
    );
  }

  get names(): string[] {
    return [...this.locations.keys()];
  }

  /** Without a name, the only one. */
  find(wanted?: string): { name: string; location: ServedHub } {
    const { names } = this;
    const name = wanted ?? (names.length === 1 ? names[0] : undefined);
    const location = this.locations.get(name ?? '');
    if (name !== undefined && location) return { name, location };
    const known = `The hubs: ${names.join(', ') || 'none'}.`;
    throw wanted === undefined
      ? new Problem(400, 'BadUsage', `Name a hub. ${known}`)
      : new Problem(404, 'UnknownHub', `No such hub. ${known}`);
  }

  /** For a teardown that has its hub already. */
  ifNamed(wanted?: string): HubLocation {
    return wanted === undefined ? { config: this.configFile } : this.find(wanted).location;
  }

  /** A teardown that was started with a kubeconfig knows its hub by the context's name. */
  nameOf({ name, id }: { name: string; id?: string }): string {
    const same = this.names.filter((served) => id !== undefined && this.identities.get(served) === id);
    return same.includes(name) ? name : (same[0] ?? name);
  }

  identify({ name, id }: { name: string; id: string }): void {
    this.identities.set(name, id);
  }

  /**
   * The rule belongs to the cluster, under whatever name it is reached. One that cannot be told from a hub with the rule
   * has it too. The file is read each time, as the library reads it.
   */
  needsTwoPersons({ name, id = this.identities.get(name) }: { name: string; id?: string }): boolean {
    const hubs = Object.entries((this.configFile && findConfig(this.configFile)?.hubs) || {});
    const strict = hubs.filter(([, config]) => config.approvals.twoPerson).map(([hub]) => hub);
    const isServed = id !== undefined && [...this.identities.values()].includes(id);
    return strict.some(
      (hub) => hub === name || (this.identities.has(hub) && id ? this.identities.get(hub) === id : !isServed),
    );
  }
}
