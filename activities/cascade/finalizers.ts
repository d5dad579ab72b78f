import { needsController } from '../../model/cascade/finalizers.js';
import type { Node } from '../../model/cascade/graph.js';
import { goesWhenExcused, type Order } from '../../model/cascade/order.js';
import { isContainer } from '../../model/roles.js';
import { TIMINGS } from '../../model/timings.js';
import type { Awaited } from '../../reconcile/stuck.js';
import type { CascadePass } from './pass.js';
import { remember } from './record.js';
import { ruleSays } from './rule-book.js';
import type { Cascade } from './trace.js';

export function isExcused({ ledger }: CascadePass, { object }: Node): boolean {
  return ledger.find('tree', object)?.excused !== undefined;
}

/** Whether the node's children stay until its finalizers have finished. */
export function finalizesFirst(pass: CascadePass, cascade: Cascade, node: Node): boolean {
  if (insists(cascade, node)) return true;
  if (!needsController(node) || isContainer(node.object) || isExcused(pass, node)) return false;
  return !ruleSays(cascade, node, 'finalizerAwaitsChildren');
}

/** The hub removes what it has placed. Only what it leaves behind is deleted for it. */
function insists(cascade: Cascade, node: Node): boolean {
  const places = cascade.scan.graph.below(node).some(({ link }) => link === 'places');
  return places || ruleSays(cascade, node, 'finalizerNeedsChildren');
}

/**
 * A finalizer that hangs may be waiting for what is kept for its sake, and only a person can tell. So an approval first
 * lets that go, though not what may run its controller. The finalizer is removed only if it still does not finish.
 */
export function excusing(pass: CascadePass, cascade: Cascade, order: Order, left: Node[]): (node: Node) => Awaited {
  const onHub = left.filter(({ object }) => !object.cluster);
  const keepsOthers = onHub.some((it) => it.state === 'standing' && goesWhenExcused(order.shape, it));
  const isBusy = onHub.some((it) => order.isDue(it) || (!it.hasFinalizers && order.isLeftToItself(it)));

  function isDone(node: Node): boolean {
    const excused = pass.ledger.find('tree', node.object)?.excused;
    const aloneSince = excused && !isBusy ? (excused.aloneSince ?? new Date(pass.now).toISOString()) : undefined;
    remember(pass, node, { excused: { aloneSince } });
    return aloneSince !== undefined && pass.now - Date.parse(aloneSince) >= TIMINGS.lastChanceMs;
  }

  return (node) => {
    if (node.object.cluster || !needsController(node) || isContainer(node.object) || insists(cascade, node)) return {};
    if (!isExcused(pass, node) && order.isEmptied(node) && !keepsOthers) return {};
    return {
      first: {
        what: 'its children and the rest of the tree are deleted, except what may run its controller',
        isDone: () => isDone(node),
      },
    };
  };
}
