// What a teardown took out of a member comes back when the cordon is lifted, and a Job then starts from the beginning.
import { digestOf } from '../../model/digest.js';
import { factsOf } from '../../model/evidence/copy.js';
import { kindOf } from '../../model/kinds.js';
import type { Risk } from '../../model/lists.js';
import { addressOnHub, groupKind, type Reference } from '../../model/reference.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Arrival, MemberCluster } from '../adapter/facts.js';
import { isDrained, readDrained, staysDrained } from './drained.js';
import { staleDataAmong } from './stale-data.js';
import { isIntact } from './target.js';

/** They are kept in an annotation. */
const MOST_RECORDED = 2000;
const ASKED_OF_A_RUN = new Set(['JobRunning', 'MayHaveRun', 'RunsAgain']);

const keyOf = (object: Reference): string => digestOf([addressOnHub(object)]).slice(0, 8);

const runsToCompletion = ({ object, traits }: Arrival): boolean => factsOf(object, '', { traits }).run !== undefined;

/** What this teardown, and the drain before it, found in the member that runs to completion. */
function runsIn(pass: MemberPass, cluster: MemberCluster): { keys: Set<string>; isComplete: boolean } {
  const { ledger, summary, facts } = pass;
  const asked = [...ledger.items('damage.outage'), ...ledger.items('damage.abandon')];
  const released = [
    ...ledger.items('receipt.moved'),
    ...ledger.items('receipt.deleted'),
    ...ledger.items('outcomes').flatMap(({ entry }) => entry ?? []),
  ];
  const own = [
    ...ledger.items('inventory').filter((object) => runsToCompletion({ object })),
    ...asked.filter((it) => ASKED_OF_A_RUN.has(it.reason) && groupKind(it) !== 'batch/CronJob'),
    ...released.filter(({ proof }) => proof?.code === 'Finished'),
  ];
  const earlier = readDrained(cluster)?.ran;
  const { undoes, swept, options } = summary.request;
  const followsLostRun = [undoes, swept, options.takeOver, facts.inheritsMarks].some(Boolean);
  return {
    keys: new Set([...(earlier ?? []), ...(kindOf(summary).returnsMember ? [] : own.map(keyOf))]),
    isComplete: !followsLostRun && (isDrained(cluster) ? earlier !== undefined : !kindOf(summary).returnsMember),
  };
}

/** For the mark of a drain. Without it, whatever runs to completion is taken to have run there. */
export function recordOfRuns(pass: MemberPass, cluster: MemberCluster): string[] | undefined {
  const { keys, isComplete } = runsIn(pass, cluster);
  return isComplete && keys.size <= MOST_RECORDED ? [...keys].sort() : undefined;
}

export async function rerunsIn(pass: MemberPass, cluster: MemberCluster): Promise<Risk[]> {
  const { keys, isComplete } = runsIn(pass, cluster);
  const mayHaveRun = (arrival: Arrival): boolean =>
    arrival.isOpaque
      ? !isComplete || keys.size > 0
      : (!isComplete || (arrival.ignoresCordon === true && isDrained(cluster))) && runsToCompletion(arrival);
  const arrivals = await pass.hub.arrivals(pass);
  const reruns = arrivals.flatMap((arrival): Risk[] => {
    const ran = keys.has(keyOf(arrival.object));
    const what = ran ? 'it has run' : arrival.isOpaque ? 'it may hold a Job that has run' : 'it may have run';
    const message = `${what} in ${pass.target.name}, and the hub would start it there again`;
    return ran || mayHaveRun(arrival) ? [{ object: pass.inMember(arrival.object), reason: 'RunsAgain', message }] : [];
  });
  return [...(await staleDataAmong(pass, arrivals)), ...reruns];
}

/** Whether the member may take workloads again. */
export async function acceptsReruns(pass: MemberPass, cluster?: MemberCluster): Promise<boolean> {
  if (!cluster || !isIntact(cluster) || staysDrained(pass, cluster)) return true;
  const remedyFor = ({ reason }: Risk): string =>
    `${reason === 'StaleData' ? 'Delete its old claims' : 'Delete it on the hub'}, or keep it from this cluster`;
  return (await rerunsIn(pass, cluster)).map((risk) => pass.acceptsOutage([risk], remedyFor(risk))).every(Boolean);
}
