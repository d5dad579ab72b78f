import { dryRunRoll } from '../activities/preview/roll.js';
import { ADAPTERS } from '../hubs/registry.js';
import { teardownId } from '../model/digest.js';
import { Refusal } from '../model/refusal.js';
import { ROLL_OPTIONS, unjoinOptionsSchema } from '../model/request.js';
import type { RollCluster } from '../model/roll/clusters.js';
import { inStages } from '../model/roll/order.js';
import type { Teardown } from '../model/teardown.js';
import { newSummary } from '../model/transitions.js';
import { withStoredSettings } from './clusters.js';
import type { Context } from './context.js';
import { parseInput } from './inputs.js';
import { select, type Selection } from './selection.js';
import { startOrJoin } from './start.js';
import type { RollInput } from './verbs/index.js';

type Rolling = Selection & Required<Pick<Selection, 'batch'>>;

/** Its clusters are chosen as those of a batch of drains are. Named ones go in the order in which they are named. */
async function selectRoll({ files }: Context, input: RollInput): Promise<Rolling> {
  const own = parseInput(unjoinOptionsSchema.pick(ROLL_OPTIONS), {
    ...input,
    approveAfter: input.approveAfter?.toString(),
  });
  if (own.approveAfter === 'stage' && !own.orderBy)
    throw new Refusal('BadUsage', '--approve-after stage needs --order-by.');
  const selection = await select(files, 'drain', input, true);
  const { drafts, clusters, batch, hub } = selection;
  if (!batch) throw new Error('A roll is always a batch.');

  const named = [input.cluster, ...(input.clusters ?? [])];
  const targets = drafts
    .map(({ summary }) => summary.request)
    .sort((a, b) => named.indexOf(a.target.name) - named.indexOf(b.target.name));
  const labels = new Map(clusters.map(({ metadata }) => [metadata.uid, metadata.labels]));
  const roll = inStages(targets, ({ target }) => labels.get(target.uid) ?? {}, own.orderBy).map(
    ([{ target, memberKubeconfig }, stage], order): RollCluster => ({
      target,
      memberKubeconfig,
      stage,
      order,
      phase: 'pending',
      turn: 1,
      runs: [],
    }),
  );
  const [label] = own.orderBy?.split('=') ?? [];
  if (label && roll.length > 0 && !roll.some(({ target }) => Object.hasOwn(labels.get(target.uid) ?? {}, label)))
    throw new Refusal('BadUsage', `None of the clusters has the label ${label}, which --order-by names.`);

  const options = { ...selection.options, ...own, maxUnavailable: own.maxUnavailable ?? 1 };
  const { request, startedAt } = batch.summary;
  const summary = newSummary(teardownId('roll', hub.id, request.target), 'roll', { ...request, options }, startedAt);
  return { ...selection, options, batch: { summary, roster: { ...batch.roster, items: [], roll } } };
}

export async function planRoll(context: Context, input: RollInput, limit: number): Promise<Teardown> {
  const { hub, drafts, missing, batch } = await withStoredSettings(context.files, await selectRoll(context, input));
  if (missing[0] && !input.ignoreNotFound) throw missing[0].refusal;
  return dryRunRoll(ADAPTERS, hub.source, drafts, batch, limit);
}

export async function startRoll(context: Context, input: RollInput): Promise<string | Teardown> {
  const selection = await selectRoll(context, input);
  return startOrJoin(await context.backend(), selection, input, context.log);
}
