import type { PartialObject } from '../../kube/objects.js';
import { describeHook, type HookPoint, type HookRun, type PlannedHook } from '../../model/hooks.js';
import { matcherOf } from '../../model/label-selector.js';
import type { Risk } from '../../model/lists.js';
import type { Reference } from '../../model/reference.js';
import type { Pass } from '../pass.js';
import type { SessionState } from '../session-state.js';

/** How a gate or a blocker names a hook. */
export function referenceToHook({ name, cluster }: Pick<PlannedHook, 'name' | 'cluster'>, uid?: string): Reference {
  return { apiVersion: 'unmoor.io/v1', kind: 'Hook', name, uid, cluster };
}

/** Lists the hooks that this worker's config has for a cluster. Only what a plan lists is ever called, and all of that. */
export async function planHooks(
  { ledger, session }: Pass & { session: SessionState },
  run: HookRun,
  points: HookPoint[],
  { metadata: { name: cluster, labels } }: PartialObject,
): Promise<void> {
  const { hooks = [] } = (await session.source()).settings ?? {};
  hooks.forEach(({ name, at, for: runs = [run], selector, covers, timeout: timeoutMs }, order) => {
    if (points.includes(at) && runs.includes(run) && (!selector || matcherOf([selector])(labels)))
      ledger.put('plan.hooks', { name, at, cluster, covers, timeoutMs, order });
  });
}

/** A hook binds the approval of a plan, so one that is added to the config meanwhile asks again. */
export function hookRisks(hooks: PlannedHook[]): Risk[] {
  return hooks.map((hook) => ({ object: referenceToHook(hook, hook.at), reason: 'Hook', message: describeHook(hook) }));
}
