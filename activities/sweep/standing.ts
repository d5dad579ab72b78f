import path from 'node:path';
import type { Client } from '@temporalio/client';
import type { KubeconfigLookup } from '../../config/known-clusters.js';
import { RUNNING } from '../../history/listing.js';
import { listRuns } from '../../history/signed-runs.js';
import { readYamlDocuments } from '../../io/yaml-file.js';
import { configSchemaFor, type StandingApproval } from '../../model/config.js';
import { KINDS } from '../../model/kinds.js';
import { Refusal } from '../../model/refusal.js';
import { kept, type Orphan, type Standing } from '../../model/sweep-orphans.js';
import { approvalKey, DAY_MS } from '../../model/sweep-tally.js';
import type { SweepOptions } from '../../model/sweep.js';
import { onHub } from '../../reconcile/orphans/own-server.js';
import { DirectReads } from '../../reconcile/orphans/reads.js';
import { OrphanScan, type SweepContext } from '../../reconcile/orphans/scan.js';
import { deadSince } from './clusters.js';
import { Tally, TALLY } from './tally.js';

export async function readStandingApprovals(known: KubeconfigLookup, hubId: string): Promise<StandingApproval[]> {
  const { files: [file] = [], context: hub = '' } = (await known.find('configs', hubId)) ?? {};
  if (!file) return [];
  try {
    const [content = {}] = readYamlDocuments(file, { code: 'BadConfig' });
    return configSchemaFor((named) => named).parse(content).hubs[hub]?.approvals.standing ?? [];
  } catch {
    // The parser's message has the path, which does not belong in the history.
    throw new Refusal(
      'BadConfig',
      `${path.basename(file)} cannot be read as a config, so no standing approval applies`,
    );
  }
}

/**
 * The UIDs of the clusters that this Temporal server has removed under an approval in the last 24 hours, or is removing.
 * The hub's tally lacks those from before the approval had a limit.
 */
export async function usedToday(client: Client, hubId: string, { selector, owner }: Standing): Promise<Set<string>> {
  const since = new Date(Date.now() - DAY_MS).toISOString();
  const recent = `(${RUNNING} OR CloseTime > '${since}')`;
  const query = `${onHub(hubId)} AND WorkflowType = '${KINDS.unjoin.workflowType}' AND ${recent}`;
  const used = new Set<string>();
  for await (const { info, summary } of listRuns(client, query)) {
    const standing = summary.request.swept?.orphan.standing;
    const counts = summary.ended?.as !== 'cancelled' && info.status.name !== 'CONTINUED_AS_NEW';
    if (counts && standing?.selector === selector && standing.owner === owner) used.add(summary.request.target.uid);
  }
  return used;
}

export interface OptIn {
  sweep: SweepOptions;
  /** Unset if the config cannot be read. */
  approvals?: StandingApproval[];
  usedToday(standing: Standing): Promise<Set<string>>;
  /** Default: it is read when needed. */
  tally?: () => Promise<Tally>;
}

/** Decides for each dead cluster whether it is opted in, and whether a standing approval covers it. */
export async function optIn(
  context: SweepContext,
  orphans: Orphan[],
  { sweep, approvals, ...given }: OptIn,
): Promise<Orphan[]> {
  const scan = new OrphanScan(context, new DirectReads(context.api));
  const matches = async (selector: string, { object }: Orphan): Promise<boolean> => {
    const matching = await scan.once(`match ${selector}`, () => context.hub.clusters(selector));
    return matching.some(({ metadata }) => metadata.uid === object.uid);
  };
  // Each cluster that is granted is added.
  const usedBy = (standing: Standing): Promise<Set<string> | undefined> =>
    scan.once(`used ${approvalKey(standing)}`, async () => {
      const tallied = (await scan.once('tally', given.tally ?? (() => Tally.read(context)))).usedBy(standing);
      return tallied && new Set([...tallied, ...(await given.usedToday(standing))]);
    });

  async function decide(orphan: Orphan): Promise<Orphan> {
    const cluster = await scan.cluster(orphan.object.name);
    // They set limits too, which what the schedule has approved in advance would otherwise pass.
    if (!approvals && sweep.schedule) return kept(orphan, 'the standing approvals cannot be read');
    const applying: StandingApproval[] = [];
    for (const approval of approvals ?? []) if (await matches(approval.selector, orphan)) applying.push(approval);
    // With nobody watching, an approval's own selector opts in.
    const opted = sweep.selector ? await matches(sweep.selector, orphan) : sweep.schedule && applying.length > 0;
    if (!cluster || !opted) return kept(orphan, 'no selector or standing approval covers it');

    let notYet: string | undefined;
    for (const approval of applying) {
      const { selector, deadFor: deadForMs, owner, maxPerDay } = approval;
      const standing = { selector, deadForMs, owner, ...(maxPerDay && { maxPerDay }) };
      const used = maxPerDay ? await usedBy(standing) : new Set<string>();
      if (!deadSince(cluster, scan, deadForMs))
        notYet = `it has not been dead as long as ${owner}'s standing approval asks`;
      else if (!used) notYet = `the annotation ${TALLY} of kube-system cannot be read; remove it`;
      else if (maxPerDay && new Set([...used, orphan.object.uid]).size > maxPerDay)
        notYet = `${owner}'s standing approval has had its ${maxPerDay} for the day`;
      else {
        used.add(orphan.object.uid);
        return { ...orphan, standing };
      }
    }
    // A teardown started now would wait at its gate for a person, while a later sweep needs none.
    return notYet && sweep.schedule ? kept(orphan, notYet) : { ...orphan, standing: undefined };
  }

  const decided: Orphan[] = [];
  for (const orphan of orphans)
    decided.push(orphan.reason === 'ClusterDead' && orphan.action === 'unjoin' ? await decide(orphan) : orphan);
  return decided;
}
