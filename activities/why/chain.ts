import { NAMESPACE, type PartialObject } from '../../kube/objects.js';
import type { ClusterReader } from '../../kube/reader.js';
import type { Node } from '../../model/cascade/graph.js';
import { foreignAmong, parseHold } from '../../model/holds.js';
import { describe, groupKind, type Reference } from '../../model/reference.js';
import { deleting, remedyOf } from '../../model/remedy.js';
import { isContainer } from '../../model/roles.js';
import type { Adapters } from '../../reconcile/adapter/hub.js';
import { isForcible } from '../../reconcile/stuck.js';
import { waitOnMember } from '../cascade/blind-spots.js';
import { entryOf } from '../cascade/record.js';
import type { Cascade } from '../cascade/trace.js';
import { Admission, type Objections, type Write } from './admission.js';
import { type Finding, FOLLOW, isMerelyStanding, newAmong, ranked } from './findings.js';
import { heldBy, type Holder, homeless } from './holders.js';
import { TerminatingNamespace } from './namespace.js';

const MOST_BRANCHES = 20;

const isNamespace = ({ object }: Node): boolean => groupKind(object) === groupKind(NAMESPACE);

/** Follows a deletion down the tree, to each thing that it waits for. */
export class Chain {
  private readonly followed = new Map<Node, Finding[]>();
  private readonly admissions = new Map<string | undefined, Admission>();

  constructor(
    private readonly cascade: Cascade,
    /** What could not be read. Some of it holds a Namespace or CRD up. */
    private readonly gaps: Finding[],
    private readonly holder: Holder,
    private readonly adapters: Adapters,
  ) {}

  /** Nothing for a node that another chain has led to. */
  async follow(node: Node): Promise<Finding[]> {
    if (this.followed.has(node)) return [];
    this.followed.set(node, []);
    const findings = await this.about(node);
    this.followed.set(node, findings);
    return findings;
  }

  /** What would refuse the write that it needs next. */
  async objectionsTo(node: Node): Promise<Objections> {
    const partial = this.cascade.scan.partialOf(node);
    const isFinalizing = node.state === 'terminating' && partial?.metadata.finalizers.length;
    // A namespace's last write is to its subresource.
    if (!partial || (node.state === 'terminating' && !isFinalizing && isNamespace(node)))
      return { findings: [], untried: [] };
    const body = { metadata: { uid: partial.metadata.uid, finalizers: [] } };
    const write: Write = isFinalizing ? { operation: 'UPDATE', method: 'PATCH', body } : { operation: 'DELETE' };
    return this.admissionFor(node.object).objectionsTo(partial, write);
  }

  /** What would refuse a hold on it, or the removal of a finalizer, as far as an edit that changes nothing shows. */
  async objectionsToEdits(node: Node): Promise<Finding[]> {
    const partial = this.cascade.scan.partialOf(node);
    const write = { operation: 'UPDATE', method: 'PATCH', body: {} } as const;
    return partial ? (await this.admissionFor(node.object).objectionsTo(partial, write)).findings : [];
  }

  userFinding(user: Node, used: Node): Finding {
    const { graph } = this.cascade.scan;
    const owners = [...graph.lineOf(user)].filter(({ state }) => state === 'standing');
    const top = owners.findLast((owner) => !graph.lineOf(used).has(owner)) ?? user;
    return {
      object: user.object,
      reason: 'InUse',
      message: `it uses ${describe(used.object)}`,
      ...remedyOf('Point it elsewhere, or delete it', deleting(top.object)),
    };
  }

  private async about(node: Node): Promise<Finding[]> {
    const [object, partial] = [entryOf(node), this.cascade.scan.partialOf(node)];
    if (node.state === 'unseen') {
      const { atOnce: _atOnce, ...member } = waitOnMember(this.cascade, node) ?? { atOnce: true };
      const below = 'object' in member ? [member] : [];
      return [{ object, reason: 'Unseen', message: 'it may still be there', ...FOLLOW, below }];
    }
    const awaited = node.state === 'standing' ? [] : await this.awaitedBy(node);
    if (!partial) return awaited;

    const { findings, untried } = await this.objectionsTo(node);
    const reader = this.readerOf(object);
    const own: Omit<Finding, 'object'> =
      node.state === 'standing'
        ? neverDeleted(object)
        : awaited.length > 0
          ? waiting(partial)
          : await heldBy(reader, object, partial, this.holder);
    const frozen = own.reason === 'FinalizerPending' ? await homeless(reader, object) : [];
    const hint = awaited.length === 0 && untried.length > 0 ? `; it must also pass ${untried.join(', ')}` : '';
    const below = ranked([...awaited, ...(own.below ?? []), ...findings, ...frozen]);
    return [{ ...own, object, message: own.message + hint, since: partial.metadata.deletionTimestamp, below }];
  }

  private async awaitedBy(node: Node): Promise<Finding[]> {
    const children = await this.childrenOf(node);
    // An open cascade deletes those in their turn.
    const findings = this.holder.teardown ? children.filter((it) => !isMerelyStanding(it)) : children;
    if (node.state !== 'terminating') return ranked(findings);
    findings.push(...(await this.usersOf(node)));
    if (isNamespace(node)) return ranked(await this.inNamespace(node, findings));
    const { kind, name, cluster } = node.object;
    const own = this.gaps.filter(
      ({ object }) => object.kind === kind && object.name === name && object.cluster === cluster,
    );
    return ranked([...findings, ...own]);
  }

  private async childrenOf(node: Node): Promise<Finding[]> {
    const { scan, depths } = this.cascade;
    const { graph } = scan;
    // Kubernetes deletes children only after their parent, so those that stand hold up none but a parent that waits for them.
    const isFinalizing = scan.partialOf(node)?.metadata.finalizers.some(isForcible) === true;
    const waitsForAll = isContainer(node.object) || !isFinalizing;
    const isOwnedToo = (child: Node): boolean =>
      graph
        .above(child)
        .some(
          ({ link, parent }) =>
            link !== 'contains' &&
            parent.state !== 'standing' &&
            depths.has(parent) &&
            !graph.lineOf(parent).has(child),
        );
    const awaited = graph
      .below(node)
      .filter(({ child, link }) => depths.has(child) && !(link === 'contains' && isOwnedToo(child)))
      .filter(({ child, link }) => waitsForAll || link === 'places' || child.state !== 'standing')
      .map(({ child }) => child)
      .sort((a, b) => Number(a.state === 'standing') - Number(b.state === 'standing'));

    const findings: Finding[] = [];
    for (const [index, child] of awaited.entries()) {
      if (findings.length >= MOST_BRANCHES) {
        const more = awaited.slice(index).filter(({ state }) => state !== 'gone').length;
        const remedy = node.object.cluster
          ? FOLLOW
          : remedyOf('List them', deleting(node.object, '--dry-run', '--full'));
        const message = `${more} more objects are left below it`;
        return more > 0 ? [...findings, { object: entryOf(node), reason: 'More', message, ...remedy }] : findings;
      }
      findings.push(...(await this.follow(child)));
    }
    return findings;
  }

  private async usersOf(node: Node): Promise<Finding[]> {
    const { scan, outsiders } = this.cascade;
    // A cascade also waits for the users of the children that it has yet to delete.
    const uses = [
      ...scan.graph.usersOf(node).map((user) => ({ user, used: node })),
      ...outsiders.filter(({ used }) => used.state === 'standing' && scan.graph.lineOf(used).has(node)),
    ];
    const findings: Finding[] = [];
    for (const { user, used } of uses.slice(0, MOST_BRANCHES)) {
      if (user.state === 'standing') findings.push(this.userFinding(user, used));
      else findings.push(...(this.followed.get(user) ?? (await this.follow(user))));
    }
    return findings;
  }

  private async inNamespace(node: Node, contents: Finding[]): Promise<Finding[]> {
    const object = entryOf(node);
    const reader = this.readerOf(object);
    const whole = await reader.get(object);
    if (!whole) return contents;
    const namespace = new TerminatingNamespace(reader, this.admissionFor(object), object, whole);
    // One cause stops the controller short of other objects: it deletes Pods first, and each kind up to its first error.
    const causes = contents.filter((it) => !isMerelyStanding(it));
    for (const partial of await namespace.unfollowed())
      causes.push(...(await this.follow(this.cascade.scan.add(partial, object.cluster))));
    const silent = this.gaps.filter((gap) => gap.reason === 'APIUnavailable' && gap.object.cluster === object.cluster);
    if (namespace.awaitsContents) causes.push(...silent);
    causes.push(...newAmong(await namespace.failures(causes), causes));
    if (causes.length > 0) return causes;
    const own = await namespace.finalization(contents.length === 0);
    return own.length > 0 ? own : contents;
  }

  /** Only for an object that was read. */
  private readerOf(object: Reference): ClusterReader {
    return this.cascade.scan.readerOf(object) as ClusterReader;
  }

  private admissionFor(object: Reference): Admission {
    const admission =
      this.admissions.get(object.cluster) ?? new Admission(this.readerOf(object), this.adapters, object.cluster);
    this.admissions.set(object.cluster, admission);
    return admission;
  }
}

function neverDeleted(object: Reference): Omit<Finding, 'object'> {
  const message = 'it has no deletionTimestamp: its deletion was never asked for, or was refused';
  return { reason: 'NeverDeleted', message, ...remedyOf('Delete it', deleting(object)) };
}

export function waiting({ metadata: { finalizers } }: PartialObject): Omit<Finding, 'object'> {
  const foreign = foreignAmong(finalizers);
  const state =
    foreign.length > 0
      ? `blocked by the finalizer ${foreign.join(', ')}`
      : finalizers.some((it) => parseHold(it))
        ? 'it is being deleted'
        : 'it is Terminating';
  return { reason: 'WaitingForDependents', message: `${state}, and waiting for what follows`, ...FOLLOW };
}
