import type { HookCall } from '../../model/hooks.js';
import { addressOf, type Reference } from '../../model/reference.js';
import type { Pass } from '../pass.js';
import { callsAt, hooksAt, type Occasion } from './calls.js';

/** The workload's present stop. */
export function stopOf({ ledger, target }: Pass, { apiVersion, kind, namespace, name }: Reference): Occasion {
  const object = { apiVersion, kind, namespace, name, cluster: target.name };
  const isOutdated = (call: HookCall): boolean =>
    !!call.outdated && addressOf(call.object ?? target) === addressOf(object);
  return { at: 'stopped', cluster: target.name, object, turn: ledger.items('receipt.hooks').filter(isOutdated).length };
}

/** The hub may start a stopped workload again. What a hook has copied of it until then is stale, or torn. */
export function outdateCalls(pass: Pass, running: Reference[]): void {
  if (pass.ledger.size('receipt.hooks') === 0) return;
  const calls = running.flatMap((workload) => callsAt(pass, stopOf(pass, workload)));
  if (calls.length === 0 || !pass.isFresh()) return;
  for (const call of calls) {
    const result = call.result === 'running' ? 'interrupted' : call.result;
    pass.ledger.put('receipt.hooks', { ...call, result, outdated: true });
  }
}

/** For workloads that cannot be seen to stop. */
export function acceptsSkippedHooks(pass: Pass, workloads: Reference[]): boolean {
  const risks = workloads.flatMap((object) => {
    const names = hooksAt(pass, stopOf(pass, object)).map(({ name }) => name);
    const message = `it cannot be seen to stop, so it starts elsewhere without the hook ${names.join(', ')}`;
    return names.length > 0 ? [{ object, reason: 'HookSkipped', message } as const] : [];
  });
  return pass.acceptsOutage(risks, 'Repeat the command with --member-kubeconfig');
}
