import type { Informer } from '../../kube/informer.js';
import { Memo } from '../memo.js';
import type { MemberPass } from './contract.js';

/** Tells each of a hub's teardowns of a change that a shared watch has seen. */
export class Listeners extends Set<() => void> {
  readonly notify = (): void => this.forEach((listener) => listener());
}

/** One snapshot of the hub for a whole pass, so that nothing is removed that the pass's inventory has not recorded. */
export class SnapshotCache<T> {
  private readonly taken = new Memo<Promise<T>>();

  constructor(
    /** In the order in which to list them. */
    private readonly informers: Pick<Informer<unknown>, 'refresh'>[],
    private readonly take: (pass: MemberPass) => Promise<T>,
  ) {}

  of(pass: MemberPass): Promise<T> {
    return this.taken.get(pass, this, () => this.take(pass));
  }

  async refresh(): Promise<void> {
    for (const informer of this.informers) await informer.refresh();
    this.taken.clear();
  }
}
