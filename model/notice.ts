import { digestOf } from './digest.js';
import { withCost } from './evidence/proof.js';
import { describePlan } from './plan-summary.js';
import { describe } from './reference.js';
import { describeClusters } from './roll/clusters.js';
import type { Teardown } from './teardown.js';
import { shortened, slackText, utc } from './text.js';
import { titleOf } from './title.js';

export const ITEMS_PER_NOTICE = 5;

/** What a webhook is sent. */
export interface Notice {
  /** The same in every attempt to deliver it. */
  id: string;
  event: 'gate' | 'blocked' | 'progress' | 'ended';
  at: string;
  /** For Slack, and whatever takes its format. */
  text: string;
  teardown: Pick<
    Teardown,
    'id' | 'kind' | 'target' | 'hub' | 'state' | 'requestedBy' | 'reason' | 'gate' | 'blockers' | 'counts' | 'failure'
  > & {
    plan?: Pick<Teardown['plan'], 'summary' | 'risks'>;
    receipt?: Pick<Teardown['receipt'], 'verification' | 'safeToDestroy'>;
  };
}

function linesOf(event: Notice['event'], teardown: Teardown, news?: string): string[] {
  const { id, state, gate, blockers, counts, failure, calledOff, cancel, receipt, plan } = teardown;
  const title = `${titleOf(teardown)} (${id})`;
  const more = (shown: unknown[], total = 0): string[] =>
    total > shown.length ? [`and ${total - shown.length} more`] : [];
  if (event === 'progress') return [`${title}: ${news}.`];
  if (event === 'gate' && gate) {
    const clusters = describeClusters(teardown.clusters ?? []);
    const planLines = [
      ...(plan.summary ? describePlan(plan.summary) : []),
      ...clusters.slice(0, ITEMS_PER_NOTICE),
      ...more(clusters.slice(0, ITEMS_PER_NOTICE), clusters.length),
      ...plan.risks.map((risk) => `• ${risk.reason}: ${describe(risk.object)}: ${withCost(risk)}`),
      ...more(plan.risks, counts['plan.risks']),
      ...(plan.risks.length > 0 ? ['It covers:'] : []),
    ];
    return [
      `${title} waits at the ${gate.name} gate.`,
      ...(gate.name === 'plan' ? planLines : []),
      ...gate.objects.map((object) => `• ${describe(object)}: ${withCost(object)}`),
      ...more(gate.objects, counts['gate.objects']),
      `To go on: unmoor approve ${id} --digest ${gate.digest}`,
      ...(gate.expiresAt ? [`Without an answer it is rejected at ${utc(gate.expiresAt)}.`] : []),
    ];
  }
  if (event === 'blocked') {
    const lines = blockers.map(({ object, message, remedy }) => `• ${describe(object)}: ${message}. Next: ${remedy}`);
    return [`${title} is blocked.`, ...lines, ...more(blockers, counts.blockers)];
  }
  const why = (failure ?? calledOff)?.message ?? (cancel?.tooLate === false ? cancel.reason : undefined);
  const result = `Cleanup is ${receipt.verification}; ${counts['receipt.abandoned'] ?? 0} abandoned.`;
  return [`${title} has ended: ${state}.`, ...(state === 'completed' ? [result] : why ? [why] : [])];
}

/** `teardown` has its lists cut to `ITEMS_PER_NOTICE`. */
export function noticeOf(event: Notice['event'], teardown: Teardown, at: string, news?: string): Notice {
  const { id, kind, target, hub, state, requestedBy, reason, gate, blockers, counts, failure } = teardown;
  const { verification, safeToDestroy } = teardown.receipt;
  const lines = [...linesOf(event, teardown, news), `Asked by ${requestedBy}${reason ? `: ${reason}` : ''}`];
  const receipt = event === 'ended' ? { verification, safeToDestroy } : undefined;
  const plan = gate?.name === 'plan' ? { summary: teardown.plan.summary, risks: teardown.plan.risks } : undefined;
  return {
    id: digestOf([id, event, news ? `${teardown.run} ${news}` : at]),
    event,
    at,
    text: lines.map((line) => slackText(shortened(line, 600))).join('\n'),
    teardown: { id, kind, target, hub, state, requestedBy, reason, gate, blockers, counts, failure, plan, receipt },
  };
}
