import { Context } from '@temporalio/activity';
import { teardownId } from '../../model/digest.js';
import { parseHold } from '../../model/holds.js';
import type { TeardownRequest } from '../../model/request.js';
import { ifMissing } from '../history.js';
import { hasCode } from '../kube/errors.js';
import { type Header, referenceTo } from '../kube/objects.js';
import type { CascadeLook } from './look.js';

/** Between two tries to start an object's cascade, so that one which keeps failing does not fill the history. */
const RESTART_MS = 30_000;

/** The objects of the guard's kind, and those among them that it covers. */
async function readCovered(look: CascadeLook, fresh: boolean): Promise<{ all: Header[]; covered: Set<string> }> {
  const { session, api, target, summary } = look;
  const { selector: labelSelector, name } = summary.request.guard ?? {};
  const { namespace } = target;
  const mirrors = [
    session.mirror(api, { namespace }),
    session.mirror(api, labelSelector ? { namespace, labelSelector } : { namespace }),
  ];
  if (fresh) for (const mirror of new Set(mirrors)) await mirror.refresh();
  const [all = [], selected = []] = await Promise.all(mirrors.map((mirror) => mirror.items()));
  const covered = selected.filter(({ metadata }) => (name ?? metadata.name) === metadata.name);
  return { all, covered: new Set(covered.map(({ metadata }) => metadata.uid)) };
}

/** Done once every covered object has the hold. */
export async function placeGuard(look: CascadeLook): Promise<boolean> {
  await tend(look, true);
  return look.intents.length === 0;
}

/** Never done: it holds new objects, and starts a cascade for each that someone deletes. */
export async function keepGuard(look: CascadeLook): Promise<boolean> {
  await tend(look, false);
  return false;
}

async function tend(look: CascadeLook, fresh: boolean): Promise<void> {
  const { all, covered } = await readCovered(look, fresh);
  const isHeld = ({ metadata }: Header): boolean => metadata.finalizers.includes(look.hold);
  const standing = all.filter(({ metadata }) => !metadata.deletionTimestamp);
  const uncovered = standing.filter((object) => isHeld(object) && !covered.has(object.metadata.uid));
  // One watch may be ahead of the other.
  if (uncovered.length > 0 && !fresh) return tend(look, true);

  for (const object of uncovered) look.removeHolds(object, (finalizer) => finalizer === look.hold);
  const wanted = standing.filter(({ metadata }) => covered.has(metadata.uid));
  for (const object of wanted) if (!isHeld(object)) look.addHold(object);
  look.progress = { done: wanted.filter(isHeld).length, total: wanted.length };
  for (const object of all) if (object.metadata.deletionTimestamp && isHeld(object)) await startCascade(look, object);
}

async function startCascade(look: CascadeLook, object: Header): Promise<void> {
  const { summary, session, ledger } = look;
  const target = { ...referenceTo(object), uid: object.metadata.uid };
  const id = teardownId('delete', summary.request.hub.id, target);
  // It is part of a larger cascade, which releases the guard's hold with its own. Should that stall, the object gets its own.
  const isTaken = object.metadata.finalizers.some((finalizer) => parseHold(finalizer)?.by === 'hold');
  const turn = Math.floor(session.patience.ageOf(id) / RESTART_MS);
  if ((isTaken && turn === 0) || !session.isFirstTime(`${id} ${turn}`)) return;
  const description = await Context.current().client.workflow.getHandle(id).describe().catch(ifMissing);
  if (description?.status.name === 'RUNNING') return;

  const { hub, options, by } = summary.request;
  const request: TeardownRequest = {
    hub,
    target,
    options,
    by: summary.id,
    reason: `it was deleted under a guard that ${by} set`,
    approve: ['plan'],
    memberKubeconfig: false,
    cascade: { includeUsers: false, byGuard: true },
  };
  look.orders.push({
    id,
    signal: 'start',
    payload: { kind: 'delete', request, brief: { rules: ledger.items('rules') } },
  });
}

/** Removes this guard's holds. */
export async function liftGuard(look: CascadeLook): Promise<boolean> {
  const { all } = await readCovered(look, true).catch((error: unknown) => {
    // Its CRD has gone, and with it every object.
    if (hasCode(error, 404)) return { all: [] };
    throw error;
  });
  for (const object of all) look.removeHolds(object, (finalizer) => finalizer === look.hold);
  return look.intents.length === 0;
}
