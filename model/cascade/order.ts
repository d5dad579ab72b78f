import { isCustom, roleOf } from '../roles.js';
import { type Arrow, cyclesAmong } from './cycles.js';
import { addTo, Graph, type Node } from './graph.js';
import type { Tree } from './tree.js';

/** The moments in an object's end: its DELETE is sent, its children may follow, and it and all below it are gone. */
const asked = (node: Node): string => `asked ${node.key}`;
const opened = (node: Node): string => `opened ${node.key}`;
const ended = (node: Node): string => `ended ${node.key}`;
/** Moments of the whole tree, in their order. Each kind may be needed until the one before it has passed. */
const FINALIZED = 'custom resources are finalized';
const UNHOOKED = 'webhooks are gone';
const STOPPED = 'workloads are gone';

export interface Circumstances {
  /** Whether a Terminating object's finalizers are to finish before its children are touched. */
  finalizesFirst(node: Node): boolean;
  /** Nodes that nothing waits for. */
  ignored: Set<Node>;
}

/**
 * Decides what may happen now. An owner is asked to go before its children, or it would make new ones, and a hold
 * keeps it until they have gone. Users go before what they use, and contents before their container.
 * Where these wishes form a cycle, the weakest kind of wish on it is dropped.
 */
export class Order {
  /** The tree's edges, without cycles. */
  readonly shape = new Graph();
  private readonly nodes: Node[];
  private readonly needs = new Map<string, string[]>();
  private readonly arrows: Arrow[] = [];
  private readonly happened = new Map<string, boolean>();
  private readonly passed = new Map<string, boolean>();

  constructor(graph: Graph, tree: Tree, circumstances: Circumstances) {
    this.nodes = [...tree.depths.keys()].filter((node) => !circumstances.ignored.has(node));
    this.takeShape(graph, tree);
    this.noteWhatHappened(circumstances);
    this.require(this.childrenBeforeParents());
    this.wish(this.ownersAskedFirst());
    this.wish(this.usersFirst(graph, circumstances.ignored));
    this.wish(this.byRole());
  }

  /** Its DELETE may be sent. */
  isDue(node: Node): boolean {
    // No cycle excuses deleting what the hub still places, or what an object in a member still owns.
    const isWanted = this.shape
      .above(node)
      .some(
        ({ parent, link }) =>
          (link === 'places' || node.object.cluster) &&
          parent.state === 'standing' &&
          (link !== 'contains' || this.shape.above(node).length === 1),
      );
    return node.state === 'standing' && !isWanted && this.happened.has(asked(node)) && this.isFree(asked(node));
  }

  /** Nothing is left below it. */
  isEmptied(node: Node): boolean {
    return this.shape.below(node).every(({ child }) => this.hasPassed(ended(child)));
  }

  /** It is Terminating, and nothing that unmoor knows of explains why its finalizers do not finish. */
  isLeftToItself(node: Node): boolean {
    if (node.state !== 'terminating' || !this.happened.has(opened(node))) return false;
    return this.isUnused(node) && (this.isEmptied(node) || !this.happened.get(opened(node)));
  }

  /** All that has to end before it has. */
  isUnused(node: Node): boolean {
    return (this.needs.get(opened(node)) ?? []).every((need) => !need.startsWith('ended ') || this.hasPassed(need));
  }

  private hasPassed(moment: string): boolean {
    let passed = this.passed.get(moment);
    passed ??= this.happened.get(moment) === true && (moment.startsWith('asked ') || this.isFree(moment));
    this.passed.set(moment, passed);
    return passed;
  }

  private isFree(moment: string): boolean {
    // What has gone is gone, though it went out of turn.
    const counts = (need: string): boolean => !moment.startsWith('ended ') || need.startsWith('ended ');
    return (
      moment === FINALIZED || (this.needs.get(moment) ?? []).every((need) => !counts(need) || this.hasPassed(need))
    );
  }

  private takeShape(graph: Graph, { depths }: Tree): void {
    const present = new Set(this.nodes);
    const edges = this.nodes.flatMap((node) => graph.below(node)).filter(({ child }) => present.has(child));
    const isOnCycle = cyclesAmong(edges.map(({ parent, child }) => [parent.key, child.key]));
    const rank = new Map([...depths.keys()].map((node, index) => [node, index]));
    for (const edge of edges) {
      const { parent, child, link } = edge;
      const leadsBack = isOnCycle([parent.key, child.key]) && (rank.get(parent) ?? 0) > (rank.get(child) ?? 0);
      const contained =
        link !== 'contains' && graph.above(child).some((it) => it.parent === parent && it.link === 'contains');
      if (!leadsBack && !contained) this.shape.add(edge);
    }
  }

  private noteWhatHappened(circumstances: Circumstances): void {
    for (const node of this.nodes) {
      const { state, hasFinalizers, object } = node;
      // In a member, the hub and the garbage collector do the deleting. Only what they leave behind is unmoor's.
      const waitsForItself = object.cluster !== undefined || (hasFinalizers && circumstances.finalizesFirst(node));
      this.happened.set(asked(node), state !== 'standing');
      this.happened.set(opened(node), state === 'gone' || (state === 'terminating' && !waitsForItself));
      this.happened.set(ended(node), state === 'gone');
    }
    this.happened.set(FINALIZED, !this.nodes.some(needsItsOperator)).set(UNHOOKED, true).set(STOPPED, true);
  }

  private *childrenBeforeParents(): Iterable<Arrow> {
    for (const node of this.nodes) {
      yield [ended(node), opened(node)];
      yield [opened(node), asked(node)];
      for (const { child, link } of this.shape.below(node)) {
        yield [ended(node), ended(child)];
        if (link === 'contains' && node.state === 'standing' && !node.object.cluster) yield [asked(node), ended(child)];
      }
    }
  }

  private *ownersAskedFirst(): Iterable<Arrow> {
    for (const node of this.nodes) {
      const edges = this.shape.above(node);
      const owners = edges.filter(({ link }) => link !== 'contains');
      // In a member, what nothing else takes along is left to its container.
      for (const { parent } of owners.length === 0 && node.object.cluster ? edges : owners) {
        // A finalizer that has deleted a child itself may well wait for it.
        if (node.state === 'standing' || parent.state === 'standing') yield* holdingBack(node, opened(parent));
      }
    }
  }

  private *usersFirst(graph: Graph, ignored: Set<Node>): Iterable<Arrow> {
    for (const used of this.nodes.filter(({ state }) => state !== 'gone')) {
      for (const user of graph.usersOf(used).filter((it) => !ignored.has(it))) {
        const [usedLine, userLine] = [this.shape.lineOf(used), this.shape.lineOf(user)];
        // Between an owner and its own child, ownership decides.
        if (usedLine.has(user) || userLine.has(used)) continue;
        // An owner's controller may delete the used object as soon as the owner is asked to go.
        for (const node of usedLine) if (!userLine.has(node)) yield* holdingBack(node, ended(user));
      }
    }
  }

  private byRole(): Arrow[] {
    const wishes: Arrow[] = [];
    for (const node of this.nodes) {
      // A finalizer may wait for anything that has to end before its object can.
      if (needsItsOperator(node)) this.require([[FINALIZED, ended(node)]]);
      const line = this.shape.lineOf(node);
      const role = roleOf(node.object);
      if (node.object.cluster || role === 'container' || [...line].some(({ object }) => isCustom(object))) continue;
      if (node.state === 'standing') wishes.push([asked(node), FINALIZED]);
      if (line.size > 1) continue;
      if (role !== 'support') this.require([[role === 'workload' ? STOPPED : UNHOOKED, ended(node)]]);
      if (role !== 'custom' && node.state === 'standing') wishes.push([asked(node), UNHOOKED]);
      if (role === 'support' && node.state === 'standing') wishes.push([asked(node), STOPPED]);
    }
    return wishes;
  }

  private require(arrows: Iterable<Arrow>): void {
    for (const arrow of arrows) {
      this.arrows.push(arrow);
      addTo(this.needs, arrow[0], arrow[1]);
    }
  }

  private wish(arrows: Iterable<Arrow>): void {
    const wishes = [...arrows];
    if (wishes.length === 0) return;
    const isOnCycle = cyclesAmong([...this.arrows, ...wishes]);
    this.require(wishes.filter((wish) => !isOnCycle(wish)));
  }
}

function needsItsOperator({ object, state, hasFinalizers, bookkeeping }: Node): boolean {
  return (hasFinalizers || state === 'unseen') && isCustom(object) && !bookkeeping;
}

/** Neither the node nor its children go before that moment. */
function* holdingBack(node: Node, moment: string): Iterable<Arrow> {
  if (node.state === 'standing') yield [asked(node), moment];
  yield [opened(node), moment];
}
