import { type Baseline, type CopyFacts, type Measure, MEASURES, type MoveFacts, type TargetFacts } from './facts.js';

/** What a write leaves ready, against what it has to. In Pods, or else in copies. */
export interface Tally {
  measure: Measure;
  ready: number;
  readyAfter: number;
  /** What would be left if every cluster that has yet to show a sign of life did so. */
  readyIfAlive: number;
  /** `enough` is what ran before. `ample` is what it was trying to run, which one that is just starting will reach. */
  enough: number;
  ample: number;
}

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);
const isCount = (measure: Measure): measure is 'pods' | 'replicas' => measure === 'pods' || measure === 'replicas';
const showsPods = ({ pods, absent }: CopyFacts): boolean => pods !== undefined || absent === true;
const metBy = ({ conditions = {} }: CopyFacts): string[] => Object.keys(conditions).filter((type) => conditions[type]);

/** The best evidence that the old copy gives and its replacements can give too. Undefined if Pods would go uncounted. */
export function measureOf({ going: [old], staying, divided }: MoveFacts): Measure | undefined {
  const living = staying.filter(({ life }) => life !== 'down');
  if (old.absent) return 'applied';
  if (old.pods?.wanted && living.every(showsPods)) return 'pods';
  // Pods that are seen ready are not made nothing by a status that says otherwise.
  if (old.pods?.ready && !old.replicas?.ready && metBy(old).length === 0) return undefined;
  if (old.replicas && !(old.pods?.ready && old.replicas.ready === 0)) return 'replicas';
  // A cluster that already runs a share goes on saying Ready while that share grows.
  const grows = divided && living.some(({ formerShare }) => formerShare);
  if (Object.keys(old.conditions ?? {}).length > 0 && !grows) return 'conditions';
  return old.runsPods || grows ? undefined : 'applied';
}

export function readyIn(copy: CopyFacts, measure: Measure, perNode = false): number {
  if (copy.absent) return 0;
  if (!isCount(measure)) return Number(measure === 'applied' || metBy(copy).length > 0);
  const ready = copy[measure]?.ready ?? 0;
  return perNode ? Math.min(1, ready) : ready;
}

/** The first of the old copy's conditions that the other does not meet. */
export function unmetCondition(old: CopyFacts, target: CopyFacts): string | undefined {
  return metBy(old).find((type) => !target.conditions?.[type]);
}

/** The first thing that the old copy says of itself and the other does not. What runs Pods is never proven by these. */
export function missingSign({ signs = [], run, runsPods }: CopyFacts, target: CopyFacts): string | undefined {
  return (run ?? runsPods) ? undefined : signs.find((sign) => !target.signs?.includes(sign));
}

/** What a copy that stays counts for, if its cluster is alive. */
export function creditOf({ going: [old], perNode, everywhere }: MoveFacts, target: TargetFacts, by: Measure): number {
  if (target.lag ?? target.absent) return 0;
  if (target.isSuspended && !old.isSuspended) return 0;
  if (by === 'applied') return Number(!missingSign(old, target));
  if (unmetCondition(old, target)) return 0;
  if (by === 'conditions') return readyIn(target, by);
  const { available = 0, wanted = 0 } = target[by] ?? {};
  if (perNode) return Number(available >= Math.max(1, everywhere ? 1 : Math.min(wanted, old[by]?.ready ?? 0)));
  // What it reports may predate a cut in its share.
  const { share = Infinity, formerShare = 0 } = target;
  return share < formerShare ? Math.min(available, share) : available;
}

/** To be taken before the first write, with every living copy but the old one as `others`. */
export function baselineOf(old: CopyFacts, others: CopyFacts[], perNode?: boolean): Baseline {
  const shown = MEASURES.filter(
    (measure) =>
      measure === 'applied' || (old[measure] !== undefined && (measure !== 'pods' || others.every(showsPods))),
  );
  const totalOf = (measure: Measure): number => sum([old, ...others].map((it) => readyIn(it, measure, perNode)));
  return Object.fromEntries(shown.map((measure) => [measure, [totalOf(measure), readyIn(old, measure, perNode)]]));
}

export function tallyOf(move: MoveFacts, measure: Measure): Tally {
  const { going, staying, perNode } = move;
  const living = staying.filter(({ life }) => life !== 'down');
  // Whole copies cannot stand in for a larger one together, as each already has its own load.
  const credit = (targets: TargetFacts[]): number => {
    const credits = targets.map((target) => creditOf(move, target, measure));
    return move.everywhere ? Math.max(0, ...credits) : sum(credits);
  };
  const leaving = sum(going.map((copy) => readyIn(copy, measure, perNode)));
  const ready = leaving + (move.everywhere ? 0 : credit(living));
  const [old] = going;
  const wanted = isCount(measure) && !perNode ? (old[measure]?.wanted ?? 0) : Number(old.replicas?.wanted !== 0);
  return {
    measure,
    ready,
    readyAfter: credit(living.filter(({ life }) => life === 'alive')),
    readyIfAlive: credit(living),
    enough: needOf(move, measure, { ready, atLeast: 0 }),
    ample: needOf(move, measure, { ready, atLeast: wanted }),
  };
}

function needOf(move: MoveFacts, measure: Measure, { ready, atLeast }: { ready: number; atLeast: number }): number {
  const { going, staying, baseline, perNode, divided, everywhere, rescaledTo } = move;
  const [old, ...dropped] = going;
  // If the baseline was taken by another measure, each copy that there was is taken to have been like the old one.
  const [copies = 1, alike] = [baseline?.applied?.[0], readyIn(old, measure, perNode)];
  const [total, ownBefore] = baseline?.[measure] ?? [alike * copies, alike];
  const own = Math.max(ownBefore, readyIn(old, measure, perNode), atLeast);
  const living = staying.filter(({ life }) => life !== 'down');

  // What a cluster runs within its former share replaces nothing, even if it turned ready only after the move began.
  const ownPartOf = (target: TargetFacts): number => {
    const credit = creditOf(move, target, measure);
    if (measure === 'replicas' && !perNode) return Math.min(credit, target.formerShare ?? 0);
    return target.formerShare !== undefined && !baseline ? credit : 0;
  };
  const others = sum([...living.map(ownPartOf), ...dropped.map((copy) => readyIn(copy, measure, perNode))]);
  const need = everywhere ? own : own + Math.max(total - ownBefore, others);
  if (!rescaledTo) return rescaledTo ?? need;

  const asked = rescaledTo * (divided || everywhere ? 1 : Math.max(1, living.length));
  // A copy that is scaled in its member does not run by the owner's number.
  const byShare = measure === 'replicas' && own <= (old.formerShare ?? Infinity);
  return byShare ? Math.min(asked, Math.max(need, ready)) : need;
}
