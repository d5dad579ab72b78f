import pLimit from 'p-limit';
import type { KubeClient } from '../../kube/client.js';
import { hasCode, isAccessError } from '../../kube/errors.js';
import { type KubeObject, type PartialObject, referenceTo } from '../../kube/objects.js';
import type { Sighting, Sources } from '../../model/evidence/copy.js';
import { readStatus } from '../../model/evidence/status.js';
import { traitsOf } from '../../model/evidence/traits.js';
import { addressOf, groupKind, type Reference } from '../../model/reference.js';
import { isCustom, roleOf } from '../../model/roles.js';
import type { MemberPass } from '../adapter/contract.js';
import type { MemberCluster } from '../adapter/facts.js';
import { Recent } from '../memo.js';
import { CLAIM, readDependents } from './dependents.js';
import { OtherMembers, whyNoAccess } from './other-members.js';

export type Seen = Pick<Sources, 'sighting' | 'whyUnseen'>;

/** Above this many objects of a kind, one list is cheaper than a request for each. */
const FEW = 50;
const SHORTEST_AGE_MS = 1000;
const keyOf = (cluster: string, object: Reference): string => addressOf({ ...object, cluster });

/** Copies as their members show them. Reading them is costly, so a pass that only waits makes do with a recent reading. */
export class Sightings {
  private readonly known = new Map<string, Seen & { pass: MemberPass['now']; until: number }>();

  /** What the last `read` found. */
  of(cluster: string, object: Reference): Seen {
    return this.known.get(keyOf(cluster, object)) ?? {};
  }

  /** With `now`, as before a write that rests on them, none is older than this pass. */
  async read(pass: MemberPass, cluster: MemberCluster, objects: Reference[], now: boolean): Promise<void> {
    const { name } = cluster.metadata;
    const due = objects.filter((object) => {
      const known = this.known.get(keyOf(name, object));
      return !known || (known.pass !== pass.now && (now || pass.fresh || known.until <= pass.now));
    });
    if (due.length === 0) return;
    const began = Date.now();
    const found = await sight(pass, cluster, due).catch(whyNoAccess);
    const until = Date.now() + Math.max(SHORTEST_AGE_MS, 4 * (Date.now() - began));
    for (const object of due) {
      const seen = typeof found === 'string' ? { whyUnseen: found } : found.get(keyOf('', object));
      this.known.set(keyOf(name, object), { ...seen, pass: pass.now, until });
    }
  }
}

async function clientFor(pass: MemberPass, cluster: MemberCluster): Promise<KubeClient | string> {
  const { name } = cluster.metadata;
  if (name !== pass.target.name) {
    const entry = await pass.session.cache(OtherMembers).enter(pass, cluster);
    return entry.api ?? entry.why;
  }
  return (pass.health.unseen ? undefined : (await pass.member())?.api) ?? `there is no way into ${name}`;
}

async function sight(
  pass: MemberPass,
  cluster: MemberCluster,
  objects: Reference[],
): Promise<Map<string, Seen> | string> {
  const api = await clientFor(pass, cluster);
  if (typeof api === 'string') return api;
  const seen = new Map<string, Seen>(objects.map((object) => [keyOf('', object), { sighting: { absent: true } }]));
  const found: KubeObject[] = [];
  for (const kind of new Set(objects.map(groupKind))) {
    const ofKind = objects.filter((object) => groupKind(object) === kind);
    try {
      found.push(...(await readAll(api, ofKind)));
    } catch (error) {
      const whyUnseen = whyNoAccess(error);
      for (const object of ofKind) seen.set(keyOf('', object), { whyUnseen });
    }
  }

  const mayHoldClaims = cluster.metadata.name === pass.target.name ? await claimHolders(pass) : undefined;
  const roots = found.filter((object) => isCustom(object) || mayHoldClaims?.(referenceTo(object)));
  let whyUnseen: string | undefined;
  const dependents = await (roots.length > 0 ? readDependents(api, roots) : undefined)?.catch((error: unknown) => {
    whyUnseen = whyNoAccess(error);
  });
  for (const object of found) {
    const { uid, generation, deletionTimestamp } = object.metadata;
    const reference = referenceTo(object);
    const sighting: Sighting = {
      status: readStatus(object, object.status),
      traits: traitsOf(reference, object),
      dependents: dependents?.get(uid),
      generation,
      isBeingDeleted: deletionTimestamp !== undefined,
    };
    seen.set(keyOf('', reference), { sighting, whyUnseen });
  }
  return seen;
}

/** All are of one kind. */
async function readAll(api: KubeClient, objects: Reference[]): Promise<KubeObject[]> {
  const [first] = objects;
  if (!first) return [];
  try {
    if (objects.length <= FEW)
      return (await pLimit(8).map(objects, (it) => api.get({ ...it, uid: undefined }))).filter((it) => !!it);
  } catch (error) {
    // A member's kubeconfig need only allow lists.
    if (!hasCode(error, 403)) throw error;
  }
  const wanted = new Set(objects.map((object) => keyOf('', object)));
  const keep = (object: KubeObject): KubeObject[] => (wanted.has(keyOf('', referenceTo(object))) ? [object] : []);
  return (await api.snapshot(first, {}, keep)).items.flat();
}

const claimed = new Recent<PartialObject[]>();
const CLAIMS_AGE_MS = 10_000;

/** Tells which objects of the leaving member may have a claim that no manifest names, as one that a webhook has added. */
export async function claimHolders(pass: MemberPass): Promise<(object: Reference) => boolean> {
  const claims = await claimed.read(pass, CLAIMS_AGE_MS, async () => {
    try {
      const member = pass.health.unseen ? undefined : await pass.member();
      return (await member?.scanKinds([CLAIM]))?.objects ?? [];
    } catch (error) {
      if (!isAccessError(error)) throw error;
      return [];
    }
  });
  const namespaces = new Set(claims.map(({ metadata }) => metadata.namespace));
  const owners = new Set(
    claims.flatMap(({ metadata }) => metadata.ownerReferences).map(({ kind, name }) => `${kind}/${name}`),
  );
  return (object) =>
    (namespaces.has(object.namespace) && roleOf(object) === 'workload') || owners.has(`${object.kind}/${object.name}`);
}
