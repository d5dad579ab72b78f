import type { Node } from '../../model/cascade/graph.js';
import { matcherOf } from '../../model/label-selector.js';
import { PROTECTED, type Protected, riskOf, showsProtection } from '../../model/protection.js';
import type { Reconciler } from '../../reconcile/adapter/contract.js';
import { selectorsOf } from '../protect.js';
import type { CascadePass } from './pass.js';
import { edgeAbove, remember } from './record.js';
import { type Cascade, trace } from './trace.js';

/** Past the point of no return there is nothing left to refuse, and `mayTakeProtected` asks instead. */
export async function protectedInTree(pass: CascadePass): Promise<Protected[]> {
  const selectors = await selectorsOf(pass);
  return selectors.length === 0 || pass.summary.pastPointOfNoReturn ? [] : protectedAmong(await trace(pass), selectors);
}

export function protectedAmong(cascade: Cascade, selectors: string[]): Protected[] {
  const match = matcherOf(selectors);
  const selectorOf = (node: Node): string | undefined => {
    const partial = node.state === 'standing' ? cascade.scan.partialOf(node) : undefined;
    return partial && match(partial.metadata.labels);
  };
  return cascade.nodes.flatMap((node) => {
    const selector = selectorOf(node);
    return selector ? [{ object: node.object, selector, named: isNamed(cascade, node, selectorOf) }] : [];
  });
}

/**
 * What no final gate has covered waits for one: all that is protected under a guard, where someone else has deleted the
 * root, and whatever has become so since the first DELETE.
 */
export async function mayTakeProtected(pass: CascadePass, { scan, nodes, roots }: Cascade): Promise<boolean> {
  const { summary, ledger } = pass;
  const selectors = await selectorsOf(pass);
  if (selectors.length === 0) return true;
  const match = matcherOf(selectors);
  const found = new Map<Node, string>();
  for (const node of nodes) {
    const isAtStake = node.state === 'standing' || (summary.request.cascade?.byGuard && roots.includes(node));
    const partial = isAtStake ? scan.partialOf(node) : undefined;
    const selector = partial && match(partial.metadata.labels);
    if (selector) found.set(node, selector);
  }

  let mayGoOn = true;
  for (const [node, selector] of found) {
    const { object } = node;
    const line = [...scan.graph.lineOf(node)];
    const isBelowAnother = line.some((it) => found.has(it) && !scan.graph.lineOf(it).has(node));
    if (isBelowAnother || line.some((it) => ledger.find('tree', it.object)?.cleared)) continue;
    if (!summary.pastPointOfNoReturn) {
      if (summary.protected) remember(pass, node, { cleared: true });
      continue;
    }
    // This makes the teardown protected, which withdraws an answer that was given in advance.
    ledger.put('plan.risks', riskOf({ object, selector, named: false }));
    const risk = { object, reason: PROTECTED, message: `it is protected by ${selector}` } as const;
    if (summary.protected && pass.isApproved('final', risk)) remember(pass, node, { cleared: true });
    else {
      pass.wait({ ...risk, remedy: 'Take it out of the tree, or approve the final gate.', atOnce: true });
      mayGoOn = false;
    }
  }
  return mayGoOn;
}

/** Naming an object names what it owns. Naming a namespace names what is in it only if it is protected itself. */
function isNamed(cascade: Cascade, start: Node, selectorOf: (node: Node) => string | undefined): boolean {
  let contained = false;
  const line = new Set([start]);
  for (const node of line) {
    if (cascade.roots.includes(node)) return !contained || selectorOf(node) !== undefined;
    const edge = edgeAbove(cascade, node);
    if (!edge || cascade.included.has(node)) break;
    contained ||= edge.link === 'contains';
    line.add(edge.parent);
  }
  return false;
}

/** For a cascade's last check. */
export function askingIfProtected(step: Reconciler<CascadePass>): Reconciler<CascadePass> {
  return async (pass) => {
    const clear = await step(pass);
    if (!clear || !(pass.summary.protected || showsProtection(pass.ledger))) return clear;
    return pass.mayPassPointOfNoReturn('its deletion begins, and cannot be cancelled from then on');
  };
}
