import { type Fork, treeOf } from '../../model/cascade/plan-tree.js';
import { type Explanation, isInCascade } from '../../model/explanation.js';
import { describe } from '../../model/reference.js';
import type { Teardown } from '../../model/teardown.js';

interface Twig {
  lines: string[];
  below: Twig[];
}

const SIBLINGS_UNLESS_FULL = 8;

function draw(twigs: Twig[], top = true): string[] {
  return twigs.flatMap(({ lines: [first, ...rest], below }, index) => {
    const [branch, trunk] = top ? ['', ''] : index === twigs.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    const notes = rest.map((line) => `${below.length > 0 ? '│' : ' '}  ${line}`);
    return [`${branch}${first}`, ...[...notes, ...draw(below, false)].map((line) => trunk + line)];
  });
}

/** What a cascade deletes and keeps, each object under the one that it goes with. */
export function renderPlanTree({ plan, counts }: Teardown, full: boolean): string[] {
  const entries = [...plan.delete, ...plan.keep.map((entry) => ({ ...entry, reason: `KEPT, as ${entry.reason}` }))];
  const twigOf = (fork: Fork): Twig =>
    'entry' in fork
      ? {
          lines: [`${describe(fork.entry)}${fork.entry.reason ? `: ${fork.entry.reason}` : ''}`],
          below: fork.below.map(twigOf),
        }
      : { lines: [`… and ${fork.more} more of kind ${fork.kind} (--full lists all)`], below: [] };
  const tops = treeOf(entries, full ? Infinity : SIBLINGS_UNLESS_FULL).map(twigOf);
  const [deleted = 0, kept = 0] = [counts['plan.delete'], counts['plan.keep']];
  const unlisted = deleted + kept - entries.length;
  return [
    `Delete (${deleted})${kept > 0 ? `, keep (${kept})` : ''}`,
    ...[...draw(tops), ...(unlisted > 0 ? [`… and ${unlisted} more (--full lists all)`] : [])].map(
      (line) => `  ${line}`,
    ),
  ];
}

export function renderExplanation(explanation: Explanation): string[] {
  const { target, state, blockers } = explanation;
  const path: Twig[] = [{ lines: [], below: [] }];
  for (const [index, { object, message, remedy, depth }] of blockers.entries()) {
    const isLeaf = (blockers[index + 1]?.depth ?? 0) <= depth;
    const twig = { lines: [`${describe(object)}: ${message}`, ...(isLeaf ? [`Next: ${remedy}`] : [])], below: [] };
    path[depth]?.below.push(twig);
    path[depth + 1] = twig;
  }
  const chain = draw(path[0]?.below ?? []);
  if (state === 'gone' && !blockers.some(({ reason }) => reason === 'LeftBehind'))
    return [`${describe(target)} has gone, and nothing that it leaves behind is being deleted.`, ...chain];
  if (state !== 'present' || isInCascade(explanation)) return chain;
  return [
    `${describe(target)} is not being deleted.${blockers.length > 0 ? ' If it were, these would block it:' : ''}`,
    ...chain,
  ];
}

export function renderGuards(guards: Teardown[]): string[] {
  if (guards.length === 0) return ['No guards.'];
  return guards.map(({ id, hub, target, steps }) => {
    const held = steps.findLast(({ progress }) => progress)?.progress?.done ?? 0;
    return `${id}: ${describe(target)} on ${hub}, ${held} guarded`;
  });
}
