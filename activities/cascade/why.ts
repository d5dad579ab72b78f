import { z } from 'zod';
import type { Node } from '../../model/cascade/graph.js';
import { foreignAmong, parseHold } from '../../model/holds.js';
import type { Blocker } from '../../model/lists.js';
import { describe, groupKind, groupOf, type Reference } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import { shellWord } from '../../model/shell.js';
import { conditionSchema, type Header, listOf, NAMESPACE } from '../kube/objects.js';
import { isForcible } from '../stuck.js';
import { gapsIn, waitOnMember } from './blind-spots.js';
import type { CascadeLook } from './look.js';
import { entryOf } from './record.js';
import { protectionsIn } from './risks.js';
import { type Cascade, trace } from './trace.js';
import { intercepts, readWebhooks, type Webhook } from './webhooks.js';

/** A link in the chain that holds a deletion up. */
export interface Cause extends Blocker {
  /** How many links lie between it and the target. */
  depth: number;
}

export interface Explanation {
  target: Reference;
  state: 'present' | 'terminating' | 'gone';
  /** Each is followed by what it waits for, so the root cause comes last. */
  blockers: Cause[];
}

interface Finding extends Omit<Blocker, 'since'> {
  since?: string;
  below?: Finding[];
}

const MOST_BRANCHES = 20;
const FOLLOW = 'See what it waits for.';
/** Of several chains, the one that ends in the later of these comes last: fixing it may well end the others. */
const WEIGHTS = [
  'NeverDeleted',
  'StillPresent',
  'FinalizerPending',
  'InUse',
  'MemberUnreachable',
  'WebhookUnavailable',
  'APIUnavailable',
];
const statusSchema = z.object({ conditions: listOf(conditionSchema) }).prefault({});

export async function explain(look: CascadeLook): Promise<Explanation> {
  const cascade = await trace(look);
  const root = cascade.roots[0] as Node;
  const now = new Date(look.now).toISOString();
  const flatten = ({ below = [], since = now, ...finding }: Finding, depth: number): Cause[] => [
    { ...finding, since, depth },
    ...below.flatMap((it) => flatten(it, depth + 1)),
  ];
  const state = root.state === 'standing' ? 'present' : root.state === 'terminating' ? 'terminating' : 'gone';
  const findings = await new Inquiry(cascade).about(root);
  return { target: entryOf(root), state, blockers: findings.flatMap((finding) => flatten(finding, 0)) };
}

class Inquiry {
  private readonly visited = new Set<Node>();
  private readonly webhooks = new Map<string | undefined, Promise<Webhook[]>>();
  private readonly gaps: Finding[];

  constructor(private readonly cascade: Cascade) {
    this.gaps = gapsIn(cascade.scene).map(({ atOnce: _atOnce, ...gap }) => gap);
  }

  async about(root: Node): Promise<Finding[]> {
    if (root.state === 'standing') {
      const protections = (await protectionsIn(this.cascade)).map((risk) => ({
        ...risk,
        remedy: 'Remove the protection first.',
      }));
      const users = this.cascade.outsiders.map(({ user, used }) => this.userFinding(user, used));
      return [...this.gaps, ...users, ...protections];
    }
    // For a namespace, an API that does not answer is a cause. For all else it only limits what was seen.
    const caveats = this.gaps.filter(({ reason }) => !isNamespace(root) || reason !== 'APIUnavailable');
    return [...caveats, ...(await this.follow(root))];
  }

  private async follow(node: Node): Promise<Finding[]> {
    if (this.visited.has(node)) return [];
    this.visited.add(node);
    const header = this.cascade.scene.headerOf(node);
    const [object, since] = [entryOf(node), header?.metadata.deletionTimestamp];
    if (node.state === 'unseen') {
      const member = waitOnMember(this.cascade, node);
      const below = member && [
        { object: member.object, reason: member.reason, message: member.message, remedy: member.remedy },
      ];
      return [{ object, reason: 'Unseen', message: 'it may still be there', remedy: FOLLOW, below }];
    }
    const below = await this.causesBelow(node);
    if (!header) {
      const message = 'it has gone, but what it leaves behind has not';
      return below.length === 0
        ? []
        : [{ object, reason: 'LeftBehind', message, remedy: this.command('unmoor delete', node), below }];
    }

    const operation = node.state === 'standing' ? 'DELETE' : 'UPDATE';
    const webhooks = await this.webhooksOn(node, header, operation);
    const down = webhooks.flatMap((webhook) => (webhook.down ? [webhookFinding(webhook, webhook.down)] : []));
    const unknown = webhooks.filter(({ clientConfig }) => !clientConfig.service).map(({ name }) => name);
    const hint =
      unknown.length > 0
        ? ` Its ${operation} must also pass the webhook ${unknown.join(', ')}: check that it answers.`
        : '';
    const own = node.state === 'standing' ? this.neverDeleted(node) : this.heldBy(node, header, below.length > 0);
    return [
      {
        ...own,
        remedy: own.remedy + (below.length > 0 ? '' : hint),
        object,
        since,
        below: ranked([...below, ...down]),
      },
    ];
  }

  private async causesBelow(node: Node): Promise<Finding[]> {
    const { graph } = this.cascade.scene;
    const findings: Finding[] = [];
    const children = graph.below(node).filter(({ child }) => this.cascade.depths.has(child));
    // Kubernetes deletes children only after their parent, so those that stand hold up none but a parent that waits for them.
    const waitsForAll = node.state !== 'terminating' || isContainer(node.object) || !this.isHeldByController(node);
    const awaited = children.filter(({ child, link }) => {
      if (node.state === 'standing') return false;
      const isOwnedToo =
        link === 'contains' &&
        graph
          .above(child)
          .some(
            (it) =>
              it.link !== 'contains' &&
              it.parent.state !== 'standing' &&
              this.cascade.depths.has(it.parent) &&
              !graph.lineOf(it.parent).has(child),
          );
      return !isOwnedToo && (waitsForAll || link === 'places' || child.state !== 'standing');
    });
    awaited.sort((a, b) => Number(b.child.state !== 'standing') - Number(a.child.state !== 'standing'));
    for (const { child } of awaited.slice(0, MOST_BRANCHES)) findings.push(...(await this.follow(child)));
    if (awaited.length > MOST_BRANCHES) {
      const message = `${awaited.length - MOST_BRANCHES} more objects are left below it`;
      findings.push({
        object: entryOf(node),
        reason: 'More',
        message,
        remedy: `${this.command('unmoor delete', node)} --dry-run --full`,
      });
    }
    if (node.state !== 'terminating') return ranked(findings);
    // A cascade also waits for the users of the children that it has yet to delete.
    const below = this.cascade.outsiders.filter(
      ({ used }) => used.state === 'standing' && graph.lineOf(used).has(node),
    );
    for (const { user, used } of [...graph.usersOf(node).map((it) => ({ user: it, used: node })), ...below].slice(
      0,
      MOST_BRANCHES,
    )) {
      findings.push(...(user.state === 'terminating' ? await this.follow(user) : [this.userFinding(user, used)]));
    }
    return ranked([...findings, ...(isNamespace(node) ? await this.namespaceCauses(node) : [])]);
  }

  private isHeldByController(node: Node): boolean {
    return this.cascade.scene.headerOf(node)?.metadata.finalizers.some(isForcible) === true;
  }

  private heldBy(node: Node, { metadata }: Header, waits: boolean): Omit<Finding, 'object'> {
    const { finalizers } = metadata;
    const holder = finalizers.length > 0 ? `held by the finalizer ${finalizers.join(', ')}` : 'it is Terminating';
    if (waits)
      return { reason: 'WaitingForDependents', message: `${holder}, and waiting for what follows`, remedy: FOLLOW };
    const [forcible] = foreignAmong(finalizers).filter(isForcible);
    const [hold] = finalizers.filter((finalizer) => parseHold(finalizer));
    const finalizer = forcible ?? hold;
    if (!finalizer)
      return {
        reason: 'StillPresent',
        message: holder,
        remedy: `For a Pod, check its node. ${this.command('kubectl describe', node)}`,
      };

    const path = `/metadata/finalizers/${finalizers.indexOf(finalizer)}`;
    const patch = [
      { op: 'test', path: '/metadata/uid', value: metadata.uid },
      { op: 'test', path, value: finalizer },
      { op: 'remove', path },
    ];
    const force = this.command('kubectl patch', node, ` --type json -p ${shellWord(JSON.stringify(patch))}`);
    return forcible
      ? {
          reason: 'FinalizerPending',
          message: holder,
          remedy: `Check the controller that owns ${finalizer}. To go without its cleanup: ${force}`,
        }
      : {
          reason: 'HeldByUnmoor',
          message: holder,
          remedy: `Run unmoor worker, and see unmoor list. If its state is lost: ${force}`,
        };
  }

  private neverDeleted(node: Node): Omit<Finding, 'object'> {
    const remedy = this.command(node.object.cluster ? 'kubectl delete' : 'unmoor delete', node);
    return {
      reason: 'NeverDeleted',
      message: 'it has no deletionTimestamp: its deletion was never asked for, or was refused',
      remedy,
    };
  }

  private userFinding(user: Node, used: Node): Finding {
    const owners = [...this.cascade.scene.graph.lineOf(user)].filter(({ state }) => state === 'standing');
    const top = owners.findLast((owner) => !this.cascade.scene.graph.lineOf(used).has(owner)) ?? user;
    return {
      object: user.object,
      reason: 'InUse',
      message: `it uses ${describe(used.object)}`,
      remedy: this.command('unmoor delete', top),
    };
  }

  private async namespaceCauses(node: Node): Promise<Finding[]> {
    const { cluster } = node.object;
    const namespace = await this.cascade.scene.readerOf(node.object)?.get(node.object);
    const failures = statusSchema
      .parse(namespace?.status)
      .conditions.filter(({ type, status }) => status === 'True' && type.endsWith('Failure'));
    const findings = this.gaps.filter(
      ({ reason, object }) => reason === 'APIUnavailable' && object.cluster === cluster,
    );
    for (const { type, message = type } of failures) {
      const name = /webhook "([^"]+)"/.exec(message)?.[1];
      const webhook = (await this.webhooksIn(node)).find((it) => it.name === name);
      if (webhook) findings.push(webhookFinding(webhook, message.slice(0, 500)));
      else if (findings.length === 0)
        findings.push({
          object: node.object,
          reason: type,
          message,
          remedy: 'Fix what the message names. Never force a namespace: its objects would stay stored.',
        });
    }
    return findings;
  }

  private webhooksIn({ object }: Node): Promise<Webhook[]> {
    const reader = this.cascade.scene.readerOf(object);
    const webhooks =
      this.webhooks.get(object.cluster) ?? (reader ? readWebhooks(reader, object.cluster) : Promise.resolve([]));
    this.webhooks.set(object.cluster, webhooks);
    return webhooks;
  }

  private async webhooksOn(node: Node, header: Header, operation: string): Promise<Webhook[]> {
    const reader = this.cascade.scene.readerOf(node.object);
    const found: Webhook[] = [];
    for (const webhook of await this.webhooksIn(node))
      if (reader && (await intercepts(reader, webhook, header, operation))) found.push(webhook);
    return found;
  }

  private command(verb: string, { object }: Node, rest = ''): string {
    const type = [object.kind.toLowerCase(), groupOf(object)].filter(Boolean).join('.');
    const namespace = object.namespace ? ` -n ${shellWord(object.namespace)}` : '';
    return `${object.cluster ? `in ${object.cluster}: ` : ''}${verb} ${shellWord(`${type}/${object.name}`)}${namespace}${rest}`;
  }
}

function isNamespace({ object }: Node): boolean {
  return groupKind(object) === groupKind(NAMESPACE);
}

function webhookFinding({ name, configuration }: Webhook, why: string): Finding {
  const remove = `kubectl delete ${configuration.kind.toLowerCase()} ${shellWord(configuration.name)}`;
  return {
    object: configuration,
    reason: 'WebhookUnavailable',
    message: `the webhook ${name} stops the deletion: ${why}`,
    remedy: `Restore its server, or if that is gone for good: ${remove}`,
  };
}

function ranked(findings: Finding[]): Finding[] {
  const weightOf = ({ below, reason }: Finding): number =>
    below?.length ? weightOf(below.at(-1) as Finding) : WEIGHTS.indexOf(reason);
  return findings.toSorted((a, b) => weightOf(a) - weightOf(b));
}
