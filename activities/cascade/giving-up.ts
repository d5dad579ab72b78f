import type { Node } from '../../model/cascade/graph.js';
import { mayAbandon } from '../stuck.js';
import type { CascadeLook } from './look.js';
import { isUnfought } from './record.js';
import { comesWithNamespace } from './risks.js';
import type { Cascade } from './trace.js';

/** What nothing waits for: what goes with its namespace anyway, and what has been given up on. */
export function leftAlone(look: CascadeLook, { scene, nodes, depths }: Cascade): Set<Node> {
  const goesWithContainer = (node: Node): boolean => {
    const edges = scene.graph.above(node);
    return (
      edges.every(({ link }) => link === 'contains') &&
      edges.some(({ parent }) => parent.state === 'standing' && depths.has(parent)) &&
      (isUnfought(look, node) || comesWithNamespace(scene.headerOf(node)))
    );
  };
  const alone = nodes.filter(
    (node) =>
      (node.state !== 'gone' && look.ledger.find('receipt.abandoned', node.object)?.uid === node.object.uid) ||
      (node.state === 'standing' &&
        (goesWithContainer(node) || givesUpOnRemade(look, node) || givesUpOnRefused(look, node))),
  );
  return scene.graph.subtreeOf(alone);
}

function givesUpOnRemade(look: CascadeLook, node: Node): boolean {
  if (!isUnfought(look, node)) return false;
  if (abandon(look, node, 'something keeps making it again, so its parents are released without it')) return true;
  const remedy = 'Stop the controller that makes it and resume, or approve the abandon gate.';
  look.wait({
    object: node.object,
    reason: 'Recreated',
    message: 'it is made again each time that it is deleted',
    remedy,
    atOnce: true,
  });
  return false;
}

/** It is too late to cancel, so a write that is refused for good needs another way out. */
function givesUpOnRefused(look: CascadeLook, node: Node): boolean {
  const since = look.summary.pastPointOfNoReturn && look.blockedSince(node.object, 'WriteRefused');
  const overdue = since && look.now - Date.parse(since) >= look.options.stuckAfterMs;
  return (
    overdue === true && abandon(look, node, 'the server refuses to let it go, so it stays, with all that is below it')
  );
}

function abandon(look: CascadeLook, { object }: Node, reason: string): boolean {
  const approved = mayAbandon(look, [{ ...object, reason }]);
  if (approved) look.ledger.put('receipt.abandoned', { ...object, reason });
  return approved;
}
