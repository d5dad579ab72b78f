import { hostname, userInfo } from 'node:os';
import type { z } from 'zod';
import { type MetricsOptions, metricsOptionsSchema } from '../model/metrics-options.js';
import { flagOf } from '../model/options.js';
import { LOCAL_USER, type Person } from '../model/person.js';
import { RISKS } from '../model/reasons.js';
import { Refusal } from '../model/refusal.js';
import { type Amendment, amendmentSchema, splitAdvance } from '../model/request.js';
import { didYouMean } from '../model/suggest.js';
import { type Teardown, withLateWaivers } from '../model/teardown.js';
import type { ReachedHub } from './hub-access.js';
import type { JoinInput } from './verbs/index.js';

export type MetricsInput = z.input<typeof metricsOptionsSchema>;

const whoSchema = amendmentSchema.pick({ by: true, authenticatedBy: true }).required();

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  const [issue] = error?.issues ?? [];
  if (issue) throw new Refusal('BadUsage', `Bad ${flagOf(String(issue.path[0] ?? 'input'))}: ${issue.message}.`);
  return data as T;
}

/** What was asked for, and what the hub's config adds. */
export function metricsOptionsFor({ config }: Pick<ReachedHub, 'config'>, input: MetricsInput): MetricsOptions {
  const asked = parseInput(metricsOptionsSchema, input);
  const { urls = [], prometheus, controller } = config?.metrics ?? {};
  const prometheusUrl = asked.prometheusUrl ?? prometheus?.url;
  const options = parseInput(metricsOptionsSchema, {
    metricsUrls: [...new Set([...urls, ...asked.metricsUrls])],
    prometheusUrl,
    prometheusLabels: asked.prometheusLabels ?? prometheus?.labels,
    controller: asked.controller ?? controller,
    restartController: (asked.restartController ?? controller?.restart) || undefined,
  });
  if ((options.restartController ?? options.controller) && !controller)
    throw new Refusal('BadUsage', "To restart the controller, name it under the hub's metrics.controller in --config.");
  if (options.restartController && options.metricsUrls.length === 0 && !options.controller?.port)
    throw new Refusal('BadUsage', 'A restart needs series to look for: set metrics.urls or metrics.controller.port.');
  return options;
}

export function localUser(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container may run under a user id that has no name.
    return `${process.getuid?.() ?? 'unknown'}@${hostname()}`;
  }
}

/** A name that the caller merely states is recorded as that. */
export function personOf({ by = localUser(), authenticatedBy }: Partial<Person>): Person {
  const stated = by === localUser() ? LOCAL_USER : `named by the ${LOCAL_USER} ${localUser()}`;
  return parseInput(whoSchema, { by, authenticatedBy: authenticatedBy ?? stated });
}

export function amendmentOf({
  reason,
  approve,
  waive,
  memberKubeconfig,
  memberContext,
  ...person
}: JoinInput): Amendment {
  const amendment = parseInput(amendmentSchema, {
    ...personOf(person),
    reason,
    approve,
    waive,
    memberKubeconfig: (memberKubeconfig ?? memberContext) !== undefined,
  });
  for (const { reason = '' } of amendment.approve.flatMap((advance) => splitAdvance(advance).only ?? []))
    refuseUnknownRisk(reason);
  return amendment;
}

export function refuseUnknownRisk(reason: string): void {
  if (!RISKS.includes(reason))
    throw new Refusal('BadUsage', `No gate shows a reason "${reason}".${didYouMean(reason, RISKS)}`);
}

/** A teardown that had completed before the request, as it reads with the request's waivers. */
export function withWaiversOf(input: Pick<JoinInput, 'waive' | keyof Person>, teardown: Teardown): Teardown {
  return withLateWaivers(teardown, input.waive, { ...personOf(input), at: new Date().toISOString() });
}
