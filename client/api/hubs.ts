import { isDeepStrictEqual } from 'node:util';
import { findConfig } from '../../config/config-file.js';
import type { ConfigContent } from '../../model/config.js';
import { PROTECTED } from '../../model/protection.js';
import { type HubLocation, locateHub } from '../hub-access.js';
import type { MetricsInput } from '../inputs.js';
import { Problem } from './problem.js';

/** Like `protect`, they hold for the cluster under any of its names. */
const RULES = ['hooks', 'proceed'] as const;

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

  /** Without a name, the only one. Refuses a name that would get around `protect`. */
  find(wanted?: string): { name: string; location: ServedHub } {
    const configured = this.configured();
    const name = wanted ?? (this.names.length === 1 ? this.names[0] : undefined);
    // Of a hub that has left the config, the library's refusal would give the file's path.
    const names = this.names.filter((it) => !this.locations.get(it)?.hub || Object.hasOwn(configured, it));
    const location = this.locations.get(name ?? '');
    if (name !== undefined && location && names.includes(name)) {
      const laxity = this.laxityOf(name, configured);
      if (laxity) throw laxity;
      return { name, location };
    }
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
    const usable = same.filter((served) => !this.laxityOf(served));
    return usable.includes(name) ? name : (usable[0] ?? name);
  }

  /** Undefined until the hub has answered. */
  identityOf(name: string): string | undefined {
    return this.identities.get(name);
  }

  identify({ name, id }: { name: string; id: string }): void {
    this.identities.set(name, id);
  }

  /** A request puts its hub's settings in force for the whole cluster, so a name must protect all that its other names do. */
  laxityOf(name: string, configured = this.configured()): Problem | undefined {
    const [id, own] = [this.identities.get(name), configured[name]];
    for (const [other, theirs] of Object.entries(configured)) {
      const selector = theirs.protect.find((it) => !own?.protect.includes(it));
      const key =
        selector === undefined
          ? RULES.find((it) => theirs[it] && !isDeepStrictEqual(theirs[it], own?.[it]))
          : 'protect';
      if (!key) continue;
      if (id === undefined) return new Problem(502, 'HubUnreachable', `The hub ${name} has not answered yet.`);
      if (id !== this.identities.get(other)) continue;
      const why = `The hub ${name} is the same cluster as ${other}, but does not ${selector === undefined ? `have its ${key}` : `protect ${selector}`}.`;
      return new Problem(422, PROTECTED, `${why} Use ${other}, or give both the same ${key}.`);
    }
    return undefined;
  }

  /**
   * The rule belongs to the cluster, under whatever name it is reached. One that cannot be told from a hub with the rule
   * has it too. The file is read each time, as the library reads it.
   */
  needsTwoPersons({ name, id = this.identities.get(name) }: { name: string; id?: string }): boolean {
    const hubs = Object.entries(this.configured());
    const strict = hubs.filter(([, config]) => config.approvals.twoPerson).map(([hub]) => hub);
    const isServed = id !== undefined && [...this.identities.values()].includes(id);
    return strict.some(
      (hub) => hub === name || (this.identities.has(hub) && id ? this.identities.get(hub) === id : !isServed),
    );
  }

  private configured(): ConfigContent['hubs'] {
    return (this.configFile && findConfig(this.configFile)?.hubs) || {};
  }
}
