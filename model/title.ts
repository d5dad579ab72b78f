import type { TeardownKind } from './kinds.js';
import { describe } from './reference.js';
import type { Summary } from './summary.js';
import { isDeletion, type Teardown } from './teardown.js';

export type Subject = Pick<Teardown, 'kind' | 'target' | 'hub' | 'sweep' | 'each' | 'successor'>;

export function subjectOf({ kind, request: { target, hub, sweep, each, successor } }: Summary): Subject {
  return { kind, target, hub: hub.name, sweep, each, successor };
}

/** What a teardown does, in a line. Every name passes through `quote`. */
export function titleOf(subject: Subject, quote: (text: string) => string = (text) => text): string {
  const { kind, target, sweep, each } = subject;
  const [hub, name] = [quote(subject.hub), quote(target.name)];
  const object = target.kind === 'List' ? name : quote(describe(target));
  const titles: Record<TeardownKind, string> = {
    unjoin: `Unjoin ${name} from ${hub}`,
    drain: `Drain ${name} on ${hub}`,
    uncordon: `Uncordon ${name} on ${hub}`,
    verify: `Verify ${name}, once of ${hub}`,
    batch: each ? `Drain ${name} on ${hub}` : `Unjoin ${name} from ${hub}`,
    roll: `Roll ${name} on ${hub}`,
    replace: `Replace ${name} with ${quote(subject.successor?.name ?? '')} on ${hub}`,
    sweep: `Sweep ${hub}${sweep?.schedule ? ` on the schedule ${quote(sweep.schedule)}` : ''}`,
    delete: `Delete ${object} on ${hub}`,
    guard: `Guard ${object} on ${hub}`,
  };
  return titles[isDeletion(subject) ? 'delete' : kind];
}
