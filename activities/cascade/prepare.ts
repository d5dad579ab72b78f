import { describeChecks, isApplied, overwrittenBy, passes } from '../../model/cascade/fields.js';
import type { Node } from '../../model/cascade/graph.js';
import type { Touched } from '../../model/cascade/records.js';
import { groupKindOf, type Preparation } from '../../model/cascade/rules.js';
import type { Risk } from '../../model/lists.js';
import { groupKind } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import { type KubeObject, referenceTo } from '../kube/objects.js';
import type { CascadeLook } from './look.js';
import { appliesTo } from './rule-book.js';
import type { Cascade } from './trace.js';

type Preparing = NonNullable<Touched['preparing']>;

/** A patch that someone keeps taking back, or that the server drops, is made for this many versions of the object. */
const MOST_PATCHES = 5;

export function preparationOf({ scene, rules }: Cascade, node: Node): Preparation | undefined {
  const header = node.object.cluster ? undefined : scene.headerOf(node);
  const preparation = header && rules.find((rule) => rule.beforeDelete && appliesTo(rule, header))?.beforeDelete;
  const excusing = preparation?.unlessOwnedBy?.map(groupKindOf) ?? [];
  return header?.metadata.ownerReferences.some((owner) => excusing.includes(groupKind(owner)))
    ? undefined
    : preparation;
}

/** Says whether the node may be deleted. Its controller may then delete its children at once, so they are prepared with it. */
export async function prepareWithChildren(look: CascadeLook, cascade: Cascade, node: Node): Promise<boolean> {
  const { graph } = cascade.scene;
  const isInUse = (child: Node): boolean =>
    [...graph.lineOf(child)].some((it) => !graph.lineOf(node).has(it) && graph.usersOf(it).length > 0);
  const children = isContainer(node.object) ? [] : [...graph.subtreeOf([node])].slice(1);
  const unused = children.filter(
    (child) =>
      child.state === 'standing' && cascade.depths.has(child) && preparationOf(cascade, child) && !isInUse(child),
  );
  let prepared = true;
  for (const it of [node, ...unused]) if (!(await prepare(look, cascade, it))) prepared = false;
  return prepared;
}

/** Takes the node through its rule's `beforeDelete`. */
async function prepare(look: CascadeLook, cascade: Cascade, node: Node): Promise<boolean> {
  const [preparation, header] = [preparationOf(cascade, node), cascade.scene.headerOf(node)];
  if (!preparation || !header) return true;
  const [object] = await cascade.scene.hub.whole([header]);
  if (!object) return false;
  const preparing = { since: new Date(look.now).toISOString(), ...look.ledger.find('touched', node.object)?.preparing };
  look.ledger.put('touched', { ...node.object, preparing });

  const reason = 'NotPrepared';
  const {
    patch,
    await: awaited,
    expect,
    otherwise = `it was expected to have ${describeChecks(expect)}`,
  } = preparation;
  if (patch && !isApplied(object, patch)) {
    const mayRetry = notePatch(look, object, patch, preparing);
    const message = `its rule's patch has not taken: ${JSON.stringify(patch).slice(0, 300)}`;
    const unpatched = [{ object: node.object, reason, message }];
    const givenUp = acceptsWithout(look, unpatched, preparing, 'Stop whatever refuses or reverts it', !mayRetry);
    // One write to an object at a time: each holds only for the version that was read.
    if (mayRetry && !givenUp) look.patch(object, patch);
    return givenUp;
  }

  const subjects = await subjectsOf(cascade, node, object, preparation);
  const pending = subjects.filter((it) => !passes(it, awaited));
  const waits = pending.map((it) => ({
    object: referenceTo(it),
    reason,
    message: `waiting for ${describeChecks(awaited)}`,
  }));
  if (!acceptsWithout(look, waits, preparing, 'Check its controller', false)) return false;
  const short = subjects.filter((it) => !pending.includes(it) && !passes(it, expect));
  const outages = short.map((it) => ({ object: referenceTo(it), reason: 'DataLoss', message: otherwise }));
  return look.acceptsOutage(outages, 'Cancel to take the patch back');
}

/** Records what an undo needs, and says whether the patch is still worth sending. */
function notePatch(look: CascadeLook, object: KubeObject, patch: object, preparing: Preparing): boolean {
  const { uid, generation = 0 } = object.metadata;
  const first = { patch, overwritten: overwrittenBy(object, patch), generation, ...preparing };
  look.ledger.put('touched', { ...referenceTo(object), uid, preparing: first });
  return generation - first.generation < 2 * MOST_PATCHES;
}

/** Waits, and after --stuck-after asks at the outage gate whether to delete all the same. */
function acceptsWithout(
  look: CascadeLook,
  risks: Risk[],
  { since }: Preparing,
  remedy: string,
  hopeless: boolean,
): boolean {
  if (hopeless || look.now - Date.parse(since) >= look.options.stuckAfterMs) return look.acceptsOutage(risks, remedy);
  for (const risk of risks)
    look.wait({ ...risk, since, remedy: `${remedy}. After --stuck-after, the outage gate opens.` });
  return risks.length === 0;
}

function subjectsOf(
  { scene, depths }: Cascade,
  node: Node,
  object: KubeObject,
  { on }: Preparation,
): Promise<KubeObject[]> {
  if (!on) return Promise.resolve([object]);
  const children = [...scene.graph.subtreeOf([node])].filter(
    (child) =>
      depths.has(child) &&
      child.state === 'standing' &&
      !child.object.cluster &&
      groupKind(child.object) === groupKindOf(on),
  );
  return scene.hub.whole(children.flatMap((child) => scene.headerOf(child) ?? []));
}
