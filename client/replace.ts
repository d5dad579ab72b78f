import { type Draft, planned } from '../activities/preview/draft.js';
import { MetricsPreview } from '../activities/preview/metrics.js';
import { previewReplace } from '../activities/preview/replace.js';
import { ADAPTERS } from '../hubs/registry.js';
import { referenceTo } from '../kube/objects.js';
import { teardownId } from '../model/digest.js';
import { showsProtection } from '../model/protection.js';
import { Refusal } from '../model/refusal.js';
import { didYouMean } from '../model/suggest.js';
import { isOpen, type Teardown } from '../model/teardown.js';
import { newSummary } from '../model/transitions.js';
import { withStoredSettings } from './clusters.js';
import type { Context } from './context.js';
import { parseInput } from './inputs.js';
import { select, type Selection } from './selection.js';
import { changeOf, join, lastTeardownOf, launch, warnOfIgnored } from './start.js';
import { type ReplaceInput, VERBS } from './verbs/index.js';

const ownSchema = VERBS.replace.body.pick({ cluster: true, successor: true, soakMs: true, keepOld: true }).loose();

/** The old cluster is chosen as for an unjoin. There is no draft once it has gone. */
async function selectReplace({ files }: Context, input: ReplaceInput): Promise<Selection & { draft?: Draft }> {
  const { cluster, successor: name, soakMs, keepOld } = parseInput(ownSchema, input);
  if (cluster === name) throw new Refusal('BadUsage', `${cluster} cannot replace itself.`);
  const found = await select(files, keepOld ? 'drain' : 'unjoin', input);
  const selection = { ...found, options: { ...found.options, soakMs, keepOld: keepOld || undefined } };
  const { clusters, drafts, hub, options } = selection;
  const successor = clusters.find(({ metadata }) => metadata.name === name);
  if (!successor) {
    const known = clusters.map(({ metadata }) => metadata.name);
    throw new Refusal(
      'SuccessorUnfit',
      `The hub ${hub.name} has no cluster "${name}". Join it first.${didYouMean(name, known)}`,
    );
  }
  const [draft] = drafts;
  if (!draft) return selection;
  const { request, startedAt } = draft.summary;
  const own = { ...request, options, successor: { ...referenceTo(successor), uid: successor.metadata.uid } };
  const summary = newSummary(teardownId('replace', hub.id, request.target), 'replace', own, startedAt);
  return { ...selection, draft: { ...draft, summary } };
}

export async function planReplace(context: Context, input: ReplaceInput, limit: number): Promise<Teardown> {
  const { draft, missing } = await withStoredSettings(context.files, await selectReplace(context, input));
  if (!draft) throw missing[0]?.refusal ?? new Error('There is nothing to plan.');
  const lists = await previewReplace(ADAPTERS, draft);
  return { ...planned(draft.summary, lists, limit), ...(showsProtection(lists) && { protected: true }) };
}

/** Starts it, or joins the one that the old cluster has. Returns its id. */
export async function startReplace(context: Context, input: ReplaceInput): Promise<string> {
  const { draft, hub, missing, options } = await selectReplace(context, input);
  const backend = await context.backend();
  const find = (): ReturnType<typeof lastTeardownOf> =>
    draft
      ? backend.records.find(draft.summary.id)
      : lastTeardownOf(backend, hub, 'replace', input.cluster, ({ uid }) => (input.uid ?? uid) === uid);
  let existing = await find();
  if (draft && !(existing && isOpen(existing.teardown))) {
    await new MetricsPreview(options, hub.config?.metrics).checkRestart();
    await previewReplace(ADAPTERS, draft, await backend.ownServer());
    if (await launch(backend, draft, existing !== undefined)) return draft.summary.id;
    existing = await find();
  }
  if (!existing)
    throw missing[0]?.refusal ?? new Error('The replace was started by another request, but cannot be found.');

  const { teardown, summary } = existing;
  if (teardown.successor?.name !== input.successor)
    throw new Refusal(
      'BadUsage',
      `${teardown.id} gives the place of ${input.cluster} to ${teardown.successor?.name}, not to ${input.successor}.`,
    );
  if (isOpen(teardown)) {
    warnOfIgnored(teardown.id, teardown.options, options, context.log);
    await join(backend, summary, hub, input, changeOf(summary, input, context.log));
  }
  return teardown.id;
}
