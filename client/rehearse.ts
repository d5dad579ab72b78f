import type { KubeconfigSource } from '../activities/kube/kubeconfig.js';
import { plan } from '../activities/plan.js';
import { preflight } from '../activities/preflight.js';
import type { StepLook } from '../activities/survey/look.js';
import { lookOnce } from '../activities/survey/observe.js';
import { Session } from '../activities/survey/session.js';
import { livingTarget } from '../activities/target.js';
import { Ledger } from '../model/ledger.js';
import { absorb } from '../model/report.js';
import type { Summary } from '../model/summary.js';
import { present, type Teardown } from '../model/teardown.js';
import { refusalFor } from './hub-access.js';

/** A teardown that has not started, and the kubeconfigs it would use. */
export interface Draft {
  summary: Summary;
  hub: KubeconfigSource;
  member?: KubeconfigSource;
}

/** Runs a read-only look of the workflow's here, without Temporal. */
async function rehearse({ summary, hub, member }: Draft, step: StepLook, serverId?: string): Promise<Ledger> {
  const kubeconfigs = { find: (role: string) => Promise.resolve(role === 'hubs' ? hub : member) };
  const session = new Session({ kubeconfigs, serverId }, summary);
  try {
    return (await lookOnce(session, step, new Ledger(), step === plan)).look.ledger;
  } catch (error) {
    throw refusalFor(error, 'Hub');
  } finally {
    session.close();
  }
}

/** Throws what the plan step would refuse, so that a refused request leaves no record. */
export async function checkStart(draft: Draft, serverId: string): Promise<void> {
  await rehearse(draft, async (look) => (await preflight(look, await livingTarget(look)), false), serverId);
}

export async function dryRun(draft: Draft, limit: number): Promise<Teardown> {
  const { summary } = draft;
  const ledger = new Ledger();
  absorb(summary, ledger, { revision: '', changes: (await rehearse(draft, plan)).pagesSince(ledger).flat() });
  for (const step of summary.steps) if (step.name === 'plan') step.state = 'done';
  return { ...present(summary, ledger, limit), state: 'planned' };
}
