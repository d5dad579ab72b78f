import { setTimeout as sleep } from 'node:timers/promises';
import { configuredMember } from '../../config/configured-clusters.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { isAccessError } from '../../kube/errors.js';
import type { MemberPass } from '../adapter/contract.js';
import type { MemberCluster } from '../adapter/facts.js';
import { isTheMember } from '../member/identity.js';
import { Memo } from '../memo.js';

const ANSWER_WITHIN_MS = 5000;
/** Spares every pass the wait for a member that has just failed to answer. */
const REMEMBER_FAILURE_MS = 2000;
const UNBROKEN_MS = 15_000;

/** A member that has just answered as itself, or why it has not. `answeredBefore` tells one that died from one out of reach. */
export type Entry = { api: KubeClient } | { api?: undefined; why: string; answeredBefore: boolean; failingMs: number };

/** Read-only access to the members that stay: by the config's kubeconfig, or else by the hub's credentials. */
export class OtherMembers {
  private readonly clients = new Map<string, KubeClient>();
  private readonly failures = new Map<string, { why: string; since: number; until: number }>();
  private readonly answered = new Set<string>();
  private readonly entered = new Memo<Promise<Entry>>();

  /** Asks the member who it is, once in each pass. */
  enter(pass: MemberPass, cluster: MemberCluster): Promise<Entry> {
    return this.entered.get(pass, cluster.metadata.uid, () => this.attempt(pass, cluster));
  }

  close(): void {
    for (const api of this.clients.values()) api.close();
    this.clients.clear();
  }

  private async attempt(pass: MemberPass, cluster: MemberCluster): Promise<Entry> {
    const { uid } = cluster.metadata;
    let failure = this.failures.get(uid);
    if (!failure || failure.until <= Date.now()) {
      const began = Date.now();
      const reached = await answerOf(this.reach(pass, cluster));
      if (typeof reached !== 'string') {
        this.answered.add(uid);
        this.failures.delete(uid);
        return { api: reached };
      }
      // Its credentials may have changed.
      this.clients.get(uid)?.close();
      this.clients.delete(uid);
      // A failure of long ago says nothing of the time between.
      const since = failure && began - failure.until < UNBROKEN_MS ? failure.since : began;
      failure = { why: reached, since, until: Date.now() + Math.max(REMEMBER_FAILURE_MS, 4 * (Date.now() - began)) };
      this.failures.set(uid, failure);
    }
    return { why: failure.why, answeredBefore: this.answered.has(uid), failingMs: Date.now() - failure.since };
  }

  private async reach(pass: MemberPass, cluster: MemberCluster): Promise<KubeClient | string> {
    const { name, uid } = cluster.metadata;
    const configured = configuredMember(await pass.session.source(), name);
    const api =
      this.clients.get(uid) ?? (configured ? connect(configured) : (await cluster.connect?.(pass.hub.api))?.api);
    if (!api) return `there is no way into ${name}; name its kubeconfig under the config's members`;
    this.clients.set(uid, api);
    const id = await api.identity();
    // A successor that has been given nothing yet can show no trace, so it is taken at the config's word.
    const { successor, hub } = pass.summary.request;
    const isNewcomer = uid === successor?.uid && id !== hub.id;
    const isIt = await isTheMember(id, {
      memberId: cluster.memberId,
      byHubCredentials: !configured,
      showsTraces: async () =>
        id !== pass.facts.memberId &&
        ((await pass.hub.layout.recognises({ hub: pass.hub.api, member: api, name })) ?? isNewcomer),
    });
    return isIt ? api : `the credentials for ${name} reach another cluster`;
  }
}

/** What a member answers within a few seconds, or else why it did not. */
export async function answerOf<T>(request: Promise<T>): Promise<T | string> {
  const answered = new AbortController();
  try {
    return await Promise.race([request, sleep(ANSWER_WITHIN_MS, 'it did not answer', { signal: answered.signal })]);
  } catch (error) {
    return whyNoAccess(error);
  } finally {
    answered.abort();
  }
}

/** Any other error is thrown again. */
export function whyNoAccess(error: unknown): string {
  if (!isAccessError(error)) throw error;
  return error.message.slice(0, 300);
}
