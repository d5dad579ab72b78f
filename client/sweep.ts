import type { z } from 'zod';
import { MetricsPreview } from '../activities/preview/metrics.js';
import { dryRunSweep, searchHub, type SweepDraft } from '../activities/preview/sweep.js';
import type { KubeClient } from '../kube/client.js';
import { teardownId } from '../model/digest.js';
import type { Entry, Risk } from '../model/lists.js';
import { type TeardownRequest, unjoinOptionsSchema } from '../model/request.js';
import type { Summary } from '../model/summary.js';
import type { Orphan } from '../model/sweep-orphans.js';
import { sweepOptionsSchema } from '../model/sweep.js';
import { isOpen, type Teardown } from '../model/teardown.js';
import { newSummary } from '../model/transitions.js';
import type { Hub } from '../reconcile/adapter/hub.js';
import type { Backend } from './backend.js';
import type { Context } from './context.js';
import { type ReachedHub, withHub } from './hub-access.js';
import { amendmentOf, metricsOptionsFor, parseInput } from './inputs.js';
import type { ClientFiles } from './protected-by.js';
import { changeOf, join, launch, warnOfIgnored } from './start.js';
import type { SweepInput } from './verbs/index.js';

/** What a sweep finds. */
export interface OrphanReport {
  orphans: Orphan[];
  /** They look like orphans, and why they are not. */
  spared: Entry[];
  /** What could not be read, and so may hide orphans. */
  unchecked: Risk[];
  /** Why deleting these would take a person's approval, if it would. */
  brake: string | null;
}

type Purpose = Pick<z.input<typeof sweepOptionsSchema>, 'delete' | 'schedule'>;

export interface Prepared {
  reached: ReachedHub;
  request: TeardownRequest;
}

/** Checks the input, and then the hub. */
export function prepare<T>(
  files: ClientFiles,
  input: SweepInput,
  purpose: Purpose,
  use: (prepared: Prepared, hub: Hub, api: KubeClient) => T | Promise<T>,
): Promise<T> {
  const { selector, minAgeMs, maxDeletes, deadAfterMs, stuckAfterMs, concurrency, by, reason, approve } = input;
  const sweep = parseInput(sweepOptionsSchema, { selector, minAgeMs, maxDeletes, ...purpose });
  const asked = parseInput(unjoinOptionsSchema, { deadAfterMs, stuckAfterMs, concurrency });
  const amendment = amendmentOf({ by, authenticatedBy: input.authenticatedBy, reason, approve });
  return withHub(files, input, async (reached, hub, api) => {
    const options = { ...asked, ...metricsOptionsFor(reached, input) };
    // The server is the judge of a selector.
    const standing = reached.config?.approvals.standing ?? [];
    for (const each of [sweep.selector, ...standing.map((approval) => approval.selector)]) await hub.clusters(each);
    if (sweep.delete) await new MetricsPreview(options, reached.config?.metrics).checkRestart();
    // Repeating a command must find its sweep.
    const target = { apiVersion: 'v1', kind: 'List', name: 'orphans', uid: `-l ${sweep.selector ?? ''}` };
    const request = { ...amendment, hub: { id: reached.id, name: reached.name }, target, options, sweep };
    return use({ reached, request }, hub, api);
  });
}

const summaryOf = (request: TeardownRequest): Summary =>
  newSummary(teardownId('sweep', request.hub.id, request.target), 'sweep', request, new Date().toISOString());

function preview<T>(context: Context, input: SweepInput, use: (draft: SweepDraft) => Promise<T>): Promise<T> {
  return prepare(context.files, input, { delete: false }, ({ reached: { source, config }, request }, hub, api) =>
    use({ summary: summaryOf(request), source, config, hub, api, temporal: context.backend }),
  );
}

export async function reportOrphans(context: Context, input: SweepInput): Promise<OrphanReport> {
  const { orphans, spared, unchecked, census } = await preview(context, input, searchHub);
  return { orphans, spared, unchecked, brake: census.brake ?? null };
}

export function planSweep(context: Context, input: SweepInput, limit: number): Promise<Teardown> {
  return preview(context, input, (draft) => dryRunSweep(draft, limit));
}

/** Tells workers on this state folder how to reach the hub, and where its standing approvals are. */
export async function rememberHub({ known }: Backend, reached: ReachedHub): Promise<void> {
  await known.remember('hubs', reached.id, reached.source);
  const file = reached.configFile;
  // Only the file and the hub's name in it, so that an approval ends when it is taken out of the file.
  if (file) await known.remember('configs', reached.id, { files: [file], context: reached.name });
}

/** Starts a sweep that deletes, or joins the open one for that selector. Returns its id. */
export async function startSweep({ files, backend: open, log }: Context, input: SweepInput): Promise<string> {
  const { reached, request } = await prepare(files, input, { delete: true }, (prepared) => prepared);
  const [backend, summary] = [await open(), summaryOf(request)];
  await rememberHub(backend, reached);
  if (await launch(backend, { summary, hub: reached.source }, true)) return summary.id;

  const existing = await backend.records.find(summary.id);
  if (!existing || !isOpen(existing.teardown)) return summary.id;
  const settingsOf = ({ options, sweep }: TeardownRequest): object => ({ ...options, ...sweep });
  warnOfIgnored(summary.id, settingsOf(existing.summary.request), settingsOf(request), log);
  const { by, authenticatedBy, reason, approve } = input;
  const change = changeOf(existing.summary, input, log);
  await join(backend, existing.summary, undefined, { by, authenticatedBy, reason, approve }, change);
  return summary.id;
}
