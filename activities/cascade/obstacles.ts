import { isAdmitter, type Refuser, refusersIn } from '../../model/cascade/admission.js';
import { keyOf, type Node } from '../../model/cascade/graph.js';
import { meantIn } from '../../model/cascade/meant.js';
import type { Blocker } from '../../model/lists.js';
import { addressOf, describe } from '../../model/reference.js';
import type { CascadePass } from './pass.js';
import { remember } from './record.js';
import type { Cascade } from './trace.js';
import { type Webhook, webhooksOf } from './webhooks.js';

/**
 * The tree's own webhooks and policies that stand in its way: those that cannot answer, and those that have refused one
 * of its writes. The others stay until the finalizers are done, which may rely on them.
 */
export async function obstaclesIn(pass: CascadePass, cascade: Cascade, left: Node[]): Promise<Node[]> {
  const { scan, nodes } = cascade;
  const isOwn = ({ object }: Node): boolean => !object.cluster && isAdmitter(object);
  // One that has been made again has a controller behind it, and is not fought.
  const deleted = new Set(nodes.filter((it) => isOwn(it) && it.state === 'gone').map((it) => addressOf(it.object)));
  const admitters = left.filter((node) => isOwn(node) && !deleted.has(addressOf(node.object)));
  if (admitters.length === 0) return [];

  const partials = admitters.flatMap((node) => scan.partialOf(node) ?? []);
  const webhooks = await webhooksOf(scan.hub, partials);
  const refusals = pass.ledger.items('blockers').filter(({ reason }) => reason === 'WriteRefused');
  return admitters.filter((node) => {
    const own = webhooks.filter(({ configuration }) => configuration.uid === node.object.uid);
    const obstructs = refusals.some((refusal) => {
      const [refuser] = refusersIn(refusal.message);
      return refuser && isRefuser(node, own, refuser) && (refuser.failed || mayOverrule(pass, cascade, node, refusal));
    });
    // The refusal is gone from the blockers as soon as the write is no longer tried.
    if (obstructs) remember(pass, node, { obstructs });
    return own.some(({ down }) => down) || pass.ledger.find('tree', node.object)?.obstructs;
  });
}

function isRefuser({ object: { kind, name } }: Node, own: Webhook[], { webhook, policy, binding }: Refuser): boolean {
  if (kind.endsWith('Policy')) return name === policy;
  return kind.endsWith('Binding') ? name === binding : own.some((it) => it.name === webhook);
}

/** A denial may be all that keeps an object which nobody meant to delete. */
function mayOverrule(pass: CascadePass, cascade: Cascade, admitter: Node, { object }: Blocker): boolean {
  const { scan, roots } = cascade;
  const node = scan.nodes.get(keyOf({ ...object, uid: object.uid ?? '' }));
  if (!node || node.object.cluster) return false;
  if (meantIn(scan.graph, cascade, roots).has(node)) return true;
  const message = `nobody named it, and it can go only once ${describe(admitter.object)}, which refuses that, has gone`;
  return pass.acceptsOutage([{ object, reason: 'Denied', message }], 'Do what the refusal asks');
}
