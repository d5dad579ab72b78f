import { type KubeObject, referenceTo } from '../../kube/objects.js';
import { describeChecks, isApplied, overwrittenBy, passes } from '../../model/cascade/fields.js';
import type { Node } from '../../model/cascade/graph.js';
import type { Touched } from '../../model/cascade/records.js';
import { groupKindOf, type Preparation } from '../../model/cascade/rules.js';
import type { Risk } from '../../model/lists.js';
import { groupKind } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import type { CascadePass } from './pass.js';
import { appliesTo, ruleSays } from './rule-book.js';
import type { Cascade } from './trace.js';

type Preparing = NonNullable<Touched['preparing']>;

/** A patch that someone keeps taking back, or that the server drops, is made for this many versions of the object. */
const MOST_PATCHES = 5;

/** The objects that this pass's preparations read, with their content. */
type Contents = Map<Node, KubeObject>;

export function preparationOf(cascade: Cascade, node: Node): Preparation | undefined {
  const preparation = ruleFor(cascade, node);
  const excusing = preparation?.unlessOwnedBy?.map(groupKindOf) ?? [];
  const references = cascade.scan.partialOf(node)?.metadata.ownerReferences ?? [];
  if (!preparation || !references.some((owner) => excusing.includes(groupKind(owner)))) return preparation;
  // The patch is the owner's to make. If the owner stays, or it is too late for that, the outcome still has to be accepted.
  const isSeenTo = cascade.scan.graph
    .above(node)
    .some(
      ({ parent }) =>
        cascade.depths.has(parent) &&
        ruleFor(cascade, parent) &&
        (parent.state === 'standing' || cascade.wasPrepared(parent)),
    );
  const otherwise = `it cannot be prepared under its owner, and was expected to have ${describeChecks(preparation.expect)}`;
  return isSeenTo || !preparation.expect ? undefined : { expect: preparation.expect, otherwise };
}

function ruleFor({ scan, rules }: Cascade, node: Node): Preparation | undefined {
  const partial = node.object.cluster ? undefined : scan.partialOf(node);
  return partial && rules.find((rule) => rule.beforeDelete && appliesTo(rule, partial))?.beforeDelete;
}

/** Returns those that may be deleted. A controller may then delete their children at once, so these are prepared with them. */
export async function prepareAll(pass: CascadePass, cascade: Cascade, due: Node[]): Promise<Node[]> {
  if (!(await acceptsUnprepared(pass, cascade, due))) return [];
  const tasks = new Map(
    due.map((node) => [node, [node, ...unusedBelow(cascade, node)].filter((it) => preparationOf(cascade, it))]),
  );
  const pending = new Set([...tasks.values()].flat());
  const contents = await readContents(
    cascade,
    [...pending].flatMap((node) => [node, ...subjectsOf(cascade, node)]),
  );
  for (const node of pending) if (prepare(pass, cascade, node, contents)) pending.delete(node);
  return due.filter((node) => !tasks.get(node)?.some((it) => pending.has(it)));
}

/** Under a guard it is too late to prepare the root. What its rule expects is still checked before its children go. */
async function acceptsUnprepared(pass: CascadePass, cascade: Cascade, due: Node[]): Promise<boolean> {
  const [root] = pass.summary.request.cascade?.byGuard ? cascade.roots : [];
  const expect = root && ruleFor(cascade, root)?.expect;
  if (!root || !expect || due.length === 0) return true;
  // Such a finalizer winds its object down by itself.
  if (ruleSays(cascade, root, 'finalizerNeedsChildren')) return true;
  const subjects = await readContents(cascade, subjectsOf(cascade, root));
  const message = `it was deleted before it could be prepared, and was expected to have ${describeChecks(expect)}`;
  const short = [...subjects].filter(([, object]) => !passes(object, expect));
  const outages = short.map(([{ object }]): Risk => ({ object, reason: 'DataLoss', message }));
  return pass.acceptsOutage(outages, 'Put it in that state by hand');
}

function unusedBelow({ scan: { graph }, depths }: Cascade, node: Node): Node[] {
  if (isContainer(node.object) || graph.below(node).length === 0) return [];
  const line = graph.lineOf(node);
  const isInUse = (child: Node): boolean =>
    [...graph.lineOf(child)].some((it) => !line.has(it) && graph.usersOf(it).length > 0);
  return [...graph.subtreeOf([node])].filter(
    (child) => child !== node && child.state === 'standing' && depths.has(child) && !isInUse(child),
  );
}

async function readContents({ scan }: Cascade, nodes: Node[]): Promise<Contents> {
  const objects = await scan.hub.wholeAt([...new Set(nodes)].map(({ object }) => object));
  return new Map(objects.map((object) => [scan.add(object), object]));
}

/** Takes the node through its rule's `beforeDelete`. */
function prepare(pass: CascadePass, cascade: Cascade, node: Node, contents: Contents): boolean {
  const [preparation, object] = [preparationOf(cascade, node), contents.get(node)];
  if (!preparation || !object) return false;
  const preparing = { since: new Date(pass.now).toISOString(), ...pass.ledger.find('touched', node.object)?.preparing };
  pass.ledger.put('touched', { ...node.object, preparing });

  const reason = 'NotPrepared';
  const {
    patch,
    await: awaited,
    expect,
    otherwise = `it was expected to have ${describeChecks(expect)}`,
  } = preparation;
  if (patch && !isApplied(object, patch)) {
    const mayRetry = notePatch(pass, object, patch, preparing);
    const message = `its rule's patch has not taken: ${JSON.stringify(patch).slice(0, 300)}`;
    const unpatched: Risk[] = [{ object: node.object, reason, message }];
    const givenUp = acceptsWithout(pass, unpatched, preparing, 'Stop whatever refuses or reverts it', !mayRetry);
    // One write to an object at a time: each holds only for the version that was read.
    if (mayRetry && !givenUp) pass.patch(object, patch);
    return givenUp;
  }

  const subjects = subjectsOf(cascade, node).flatMap((subject) => contents.get(subject) ?? []);
  const pending = subjects.filter((it) => !passes(it, awaited));
  const waits = pending.map((it): Risk => ({
    object: referenceTo(it),
    reason,
    message: `waiting for ${describeChecks(awaited)}`,
  }));
  if (!acceptsWithout(pass, waits, preparing, 'Check its controller', false)) return false;
  const short = subjects.filter((it) => !pending.includes(it) && !passes(it, expect));
  const outages = short.map((it): Risk => ({ object: referenceTo(it), reason: 'DataLoss', message: otherwise }));
  return pass.acceptsOutage(outages, pass.summary.pastPointOfNoReturn ? 'Put it in that state by hand' : 'Cancel');
}

/** Records what an undo needs, and says whether the patch is still worth sending. */
function notePatch(pass: CascadePass, object: KubeObject, patch: object, preparing: Preparing): boolean {
  const { uid, generation = 0 } = object.metadata;
  const first = { patch, overwritten: overwrittenBy(object, patch), generation, ...preparing };
  pass.ledger.put('touched', { ...referenceTo(object), uid, preparing: first });
  return generation - first.generation < 2 * MOST_PATCHES;
}

/** Waits, and after --stuck-after asks at the outage gate whether to delete all the same. */
function acceptsWithout(
  pass: CascadePass,
  risks: Risk[],
  { since }: Preparing,
  remedy: string,
  hopeless: boolean,
): boolean {
  if (hopeless || pass.now - Date.parse(since) >= pass.options.stuckAfterMs) return pass.acceptsOutage(risks, remedy);
  for (const risk of risks)
    pass.wait({ ...risk, since, remedy: `${remedy}. After --stuck-after, the outage gate opens.` });
  return risks.length === 0;
}

/** The objects on which the node's checks are made. */
function subjectsOf(cascade: Cascade, node: Node): Node[] {
  const on = preparationOf(cascade, node)?.on;
  if (!on) return [node];
  return [...cascade.scan.graph.subtreeOf([node])].filter(
    (child) =>
      cascade.depths.has(child) &&
      child.state === 'standing' &&
      !child.object.cluster &&
      groupKind(child.object) === groupKindOf(on),
  );
}
