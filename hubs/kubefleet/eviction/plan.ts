import { referenceTo } from '../../../kube/objects.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { findTarget, isIntact } from '../../../reconcile/cluster/target.js';
import { unseenStopOf } from '../../../reconcile/eviction/stop-first.js';
import { riskOf } from '../../../reconcile/evidence/verdicts.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { planEdit } from '../../../reconcile/writers/planned-edits.js';
import { findUnreplaced } from '../api/applied-works.js';
import { isLive, type Placement } from '../api/objects.js';
import { going, type HubSnapshot, type Move } from '../api/snapshot.js';
import { ORPHAN_REASON, orphansOf, outagesOfOrphan, placedIn } from '../membership/works.js';
import { assess, readAhead } from './assessment.js';
import { cautionsOf } from './cautions.js';
import { forecastOf } from './destinations.js';
import { avoidPatch } from './edits.js';
import { onlyStays } from './keep.js';
import { isLeft } from './left.js';
import { entriesOf } from './releases.js';
import { moveOf, raisePatch } from './surge.js';
import { runInTheWay } from './update-runs.js';
import { foreseen } from './verdicts.js';
import { isHandedOver, movesBySurge, needsAvoidance } from './ways.js';

/** Forecasts with the same decisions that the eviction makes. */
export async function plan(pass: MemberPass, snapshot: HubSnapshot, member?: MemberView): Promise<void> {
  const { ledger, now } = pass;
  const intact = isIntact(await findTarget(pass));
  const risks = member ? await findUnreplaced(pass, member, snapshot, !intact) : [];
  for (const { placedBy: _work, keep, ...object } of placedIn(snapshot))
    if (keep) ledger.put('plan.keep', { ...object, reason: keep });

  if (intact && !pass.options.keepWorkloads) {
    const live = snapshot.moves.filter((move) => isLive(move.binding) && !isLeft(pass, snapshot, move));
    await readAhead(pass, snapshot, live);
    for (const move of live) {
      const { placement } = move;
      const assessment = placement && (await assess(pass, snapshot, move, placement));
      const { moved, deleted } = entriesOf(snapshot, move, assessment?.cases ?? going(snapshot, move.manifests));
      for (const entry of moved) ledger.put('plan.move', { ...entry, ...forecastOf(snapshot, move) });
      for (const entry of deleted) ledger.put('plan.delete', entry);
      const singletons = member ? [] : move.manifests.filter((manifest) => snapshot.choice.stopsFirst(manifest));
      risks.push(...singletons.map(({ object }) => unseenStopOf(object)), ...cautionsOf(snapshot, move, now));
      if (!placement || !assessment || onlyStays(snapshot, move)) continue;
      planEdits(pass, snapshot, move, placement);
      const { cases, beforeStart, beforeRelease, isReplaced } = assessment;
      const asks = [...beforeStart, ...beforeRelease, ...(isReplaced ? [] : foreseen(cases))];
      const run = await runInTheWay(pass, placement);
      risks.push(...[...asks, ...(run ? [run] : [])].map((ask) => riskOf(ask.object, ask)));
    }
    for (const work of orphansOf(snapshot).filter(
      ({ manifests }) => !manifests.some(({ object }) => pass.isLeft(object)),
    )) {
      const objects = [
        referenceTo(work),
        ...going(snapshot, work.manifests).map(({ object }) => pass.inMember(object)),
      ];
      for (const object of objects) ledger.put('plan.delete', { ...object, reason: ORPHAN_REASON });
      risks.push(...(await outagesOfOrphan(pass, snapshot, work)).map((ask) => riskOf(ask.object, ask)));
    }
  }
  for (const risk of [...snapshot.choice.cautions(pass.target), ...risks]) ledger.put('plan.risks', risk);
}

function planEdits(pass: MemberPass, snapshot: HubSnapshot, move: Move, placement: Placement): void {
  if (isHandedOver(snapshot, placement)) return;
  if (needsAvoidance(snapshot, move, placement, pass.now))
    planEdit(
      pass,
      placement,
      avoidPatch(placement, snapshot.name),
      `it is kept from ${snapshot.name} for as long as that is cordoned`,
    );
  else if (movesBySurge(snapshot, move, placement, pass.now) && !moveOf(placement, snapshot))
    planEdit(
      pass,
      placement,
      raisePatch(pass, snapshot, placement, {}),
      'it gets one more cluster for the move, and is put back afterwards',
    );
}
