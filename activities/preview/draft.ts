import type { KubeconfigLookup } from '../../config/known-clusters.js';
import { hasCode, KubeError } from '../../kube/errors.js';
import type { KubeconfigSource } from '../../kube/kubeconfig.js';
import { Ledger } from '../../model/ledger.js';
import { objectionToTaking, type Protected } from '../../model/protection.js';
import { Refusal } from '../../model/refusal.js';
import type { Summary } from '../../model/summary.js';
import { present, type Teardown } from '../../model/teardown.js';
import { absorb } from '../../model/transitions.js';

/** A teardown as it would start or go on, and the kubeconfigs it would use. */
export interface Draft {
  summary: Summary;
  hub: KubeconfigSource;
  member?: KubeconfigSource;
}

export function lookupOf({ hub, member }: Draft): KubeconfigLookup {
  return { find: (role) => Promise.resolve(role === 'hubs' ? hub : member) };
}

export function planned(summary: Summary, lists: Ledger, limit: number): Teardown {
  const ledger = new Ledger();
  absorb(summary, ledger, { revision: '', changes: lists.pagesSince(ledger).flat() });
  for (const step of summary.steps) if (step.name === 'plan') step.state = 'done';
  return { ...present(summary, ledger, limit), state: 'planned' };
}

export function checkTaking(found: Protected[], { request }: Summary): void {
  const objection = objectionToTaking(found, request);
  if (objection) throw objection;
}

/** Nothing has changed yet, so a failed request to the hub is a refusal. */
export function refusalFor(error: unknown): unknown {
  if (!(error instanceof KubeError)) return error;
  if (hasCode(error, 403)) return new Refusal('MissingPermission', `Missing permission on the hub: ${error.message}`);
  if (hasCode(error, 400) || error.reason === 'BadName') return new Refusal('BadUsage', error.message);
  return new Refusal('HubUnreachable', `Cannot reach the hub: ${error.message}`);
}

/** Closes the session afterwards, and gives what `work` throws as a refusal. */
export async function previewing<T>(session: { close(): void }, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw refusalFor(error);
  } finally {
    session.close();
  }
}
