// Whether the successor can take what moves to it.
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { referenceTo } from '../../kube/objects.js';
import type { Risk } from '../../model/lists.js';
import { addressOf, describe, groupOf, type Kind } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import { shortened } from '../../model/text.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import type { MemberCluster, Override } from '../../reconcile/adapter/facts.js';
import type { Manifest } from '../../reconcile/adapter/manifest.js';
import { answerOf, OtherMembers } from '../../reconcile/evidence/other-members.js';
import { sightMember } from '../unjoin/preflight.js';

const STORAGE_CLASS: Kind = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';

export function unfit(name: string, why: string): Refusal {
  return new Refusal('SuccessorUnfit', `${name} cannot take over: ${why}.`);
}

/** `pass` has planned the moves. Refuses what is known to be missing, and returns the risks. */
export async function checkFitness(pass: MemberPass, successor: MemberCluster): Promise<Risk[]> {
  const { name } = successor.metadata;
  const arriving = new Set(
    pass.ledger
      .items('plan.move')
      .filter(({ to = [], candidates = [] }) => candidates.includes(name) || to.some((it) => it.cluster === name))
      .map(addressOf),
  );
  const placed = (await pass.hub.works(pass)).flatMap((work) => work.manifests);
  const moving = placed.filter(({ object }) => arriving.has(addressOf(object)));
  if (moving.length === 0) return [];

  const entry = await pass.session.cache(OtherMembers).enter(pass, successor);
  const lacks = entry.api ? await answerOf(lacksOf(pass, entry.api, moving, placed)) : entry.why;
  if (typeof lacks !== 'string' && lacks.length > 0) throw unfit(name, shortened(lacks.join('; '), 1000));
  const message = `its APIs and storage classes are not checked: ${String(lacks)}`;
  const unseen: Risk[] =
    typeof lacks === 'string' ? [{ object: referenceTo(successor), reason: 'SuccessorUnseen', message }] : [];
  return [...unseen, ...clashesAmong(await pass.hub.overrides(), moving, pass.target.name, name)];
}

async function lacksOf(pass: MemberPass, api: KubeClient, moving: Manifest[], placed: Manifest[]): Promise<string[]> {
  const names = (kind: string): string[] => placed.flatMap(({ object }) => (object.kind === kind ? [object.name] : []));
  const brought = names('CustomResourceDefinition').map((crd) => crd.slice(crd.indexOf('.') + 1));
  const lacks: string[] = [];
  for (const object of new Map(moving.map(({ object: it }) => [`${it.apiVersion} ${it.kind}`, it])).values()) {
    if (!brought.includes(groupOf(object)) && !(await serves(api, object)))
      lacks.push(`it does not serve ${object.kind} in ${object.apiVersion}, which ${describe(object)} is`);
  }

  const needed = new Map(moving.flatMap(({ object, storageClasses = [] }) => storageClasses.map((it) => [it, object])));
  if (needed.size === 0) return lacks;
  const old = (await sightMember(pass)).member;
  const [there, here] = [await classesIn(api), old && (await classesIn(old.api))];
  for (const [name, object] of needed) {
    // A claim binds to a volume that was made by hand without any class of its name.
    const wasThere = here?.includes(name) ?? name !== '';
    if (wasThere && !there.includes(name) && !names(STORAGE_CLASS.kind).includes(name))
      lacks.push(
        `it has no ${name ? `storage class ${name}` : 'default storage class'}, which ${describe(object)} needs`,
      );
  }
  return lacks;
}

async function serves(api: KubeClient, kind: Kind): Promise<boolean> {
  try {
    return !!(await api.discovery.resourceOf(kind));
  } catch (error) {
    if (!hasCode(error, 404)) throw error;
    return false;
  }
}

/** An empty string stands for the default one. */
async function classesIn(api: KubeClient): Promise<string[]> {
  const classes = await api.list(STORAGE_CLASS, { metadataOnly: true });
  return classes.flatMap(({ metadata }) => [
    metadata.name,
    ...(metadata.annotations[DEFAULT_CLASS] === 'true' ? [''] : []),
  ]);
}

/** Whichever of the two the hub applies last would win. */
export function clashesAmong(overrides: Override[], moving: Manifest[], old: string, successor: string): Risk[] {
  const onlyIn = (cluster: string, other: string): Override[] =>
    overrides.filter((it) => it.appliesIn(cluster) && !it.appliesIn(other));
  return onlyIn(successor, old).flatMap((own) =>
    onlyIn(old, successor).flatMap((inherited): Risk[] => {
      const field = own.fields.find((it) => inherited.fields.includes(it));
      const both =
        field && moving.find(({ object, marks }) => [own, inherited].every((it) => it.selects(object, marks)));
      if (!both) return [];
      const message = `it would set ${field} of ${describe(both.object)} in ${successor}, as ${describe(own.policy)} does`;
      return [{ object: inherited.policy, reason: 'OverrideClash', message }];
    }),
  );
}
