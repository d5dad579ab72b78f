import type { Node } from '../model/cascade/graph.js';
import { matcherOf } from '../model/label-selector.js';
import { objectionToTaking, type Protected, riskOf, showsProtection } from '../model/protection.js';
import type { CascadeLook } from './cascade/look.js';
import { edgeAbove } from './cascade/record.js';
import { type Cascade, trace } from './cascade/trace.js';
import { CallOff } from './survey/endings.js';
import type { Look, StepLook } from './survey/look.js';
import type { Notes } from './survey/notes.js';
import type { Vantage } from './survey/vantage.js';
import { findTarget } from './target.js';

/** A tree's Pods may all match, and the plan need not list each. */
const RISKS_SHOWN = 20;

async function selectorsOf(session: Vantage): Promise<string[]> {
  return (await session.source()).settings?.protect ?? [];
}

export async function protectedCluster(look: Look): Promise<Protected[]> {
  const selectors = await selectorsOf(look.session);
  const cluster = selectors.length > 0 ? await findTarget(look) : undefined;
  const selector = cluster && matcherOf(selectors)(cluster.metadata.labels);
  return selector ? [{ object: look.target, selector, named: true }] : [];
}

/** Under a guard someone else has deleted the root already, so there is nothing left to refuse. */
export async function protectedInTree(look: CascadeLook): Promise<Protected[]> {
  const selectors = await selectorsOf(look.session);
  if (selectors.length === 0 || look.summary.pastPointOfNoReturn) return [];
  const [cascade, match] = [await trace(look), matcherOf(selectors)];
  const selectorOf = (node: Node): string | undefined => {
    const header = node.state === 'standing' ? cascade.scene.headerOf(node) : undefined;
    return header && match(header.metadata.labels);
  };
  return cascade.nodes.flatMap((node) => {
    const selector = selectorOf(node);
    return selector ? [{ object: node.object, selector, named: isNamed(cascade, node, selectorOf) }] : [];
  });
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

/** Checks `protect` in every look of a step: labels change, and a workflow can be started without unmoor's client. */
export function protecting<L extends Notes>(find: (look: L) => Promise<Protected[]>, step: StepLook<L>): StepLook<L> {
  return async (look) => {
    const found = await find(look);
    const objection = objectionToTaking(found, look.summary.request);
    if (objection) throw new CallOff(objection.code, objection.message);
    const note = (): void => found.slice(0, RISKS_SHOWN).forEach((it) => look.ledger.put('plan.risks', riskOf(it)));
    note();
    const done = await step(look);
    // Planning begins by clearing the risks.
    note();
    return done;
  };
}

/** For a cascade's last check. */
export function askingIfProtected(step: StepLook<CascadeLook>): StepLook<CascadeLook> {
  return async (look) => {
    const clear = await step(look);
    if (!clear || !(look.summary.protected || showsProtection(look.ledger))) return clear;
    const message = 'its deletion begins, and cannot be cancelled from then on';
    return look.isApproved('final', { object: look.target, reason: 'PointOfNoReturn', message });
  };
}
