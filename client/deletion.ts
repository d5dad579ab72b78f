import pLimit from 'p-limit';
import { type CascadeDraft, rootsWithSurvivors } from '../activities/preview/cascade.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode, KubeError } from '../kube/errors.js';
import type { Identified } from '../model/cascade/graph.js';
import { type Brief, MOST_ROOTS, VANISHED } from '../model/cascade/records.js';
import { digestOf, teardownId } from '../model/digest.js';
import { addressOf, describe, type Reference } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { type Amendment, type UnjoinOptions, unjoinOptionsSchema } from '../model/request.js';
import { didYouMean } from '../model/suggest.js';
import { newSummary } from '../model/transitions.js';
import { locateMember, type ReachedHub } from './hub-access.js';
import { amendmentOf, parseInput } from './inputs.js';
import { readManifests } from './manifests.js';
import { locateObjects, type ObjectName } from './objects.js';
import { briefOf } from './rules.js';
import type { DeleteInput } from './verbs/index.js';

export interface DeleteRequest {
  input: DeleteInput;
  names: ObjectName[];
  options: UnjoinOptions;
  amendment: Amendment;
  rules: Brief['rules'];
}

/** What a request to delete comes to on the cluster as it is now. */
export interface Deletion extends CascadeDraft {
  reached: ReachedHub;
  /** What the cluster does not have, and has no trace of. */
  missing: { object: Reference; refusal: Refusal }[];
  isBatch: boolean;
}

/** Reads the request's files, and refuses bad input before anything is asked of the cluster. */
export async function readDeleteRequest(input: DeleteInput): Promise<DeleteRequest> {
  const {
    object,
    objects = [],
    files = [],
    recursive,
    uid,
    stuckAfterMs,
    deadAfterMs,
    requireApproval,
    takeOver,
    notAfter,
  } = input;
  const options = parseInput(unjoinOptionsSchema, { stuckAfterMs, deadAfterMs, requireApproval, takeOver, notAfter });
  const [amendment, { rules }] = [amendmentOf(input), briefOf(input.rules)];
  const named = [...(object === undefined ? [] : [object]), ...objects];
  if ((named.length === 0) === (files.length === 0))
    throw new Refusal(
      'BadUsage',
      `Name the objects as TYPE/NAME, or give -f${named.length > 0 ? ', but not both' : ''}.`,
    );
  const names = files.length > 0 ? await readManifests(files, { recursive }) : named;
  if (names.length > MOST_ROOTS)
    throw new Refusal('BadUsage', `${names.length} objects are named; a delete takes at most ${MOST_ROOTS}.`);
  if (uid !== undefined && names.length > 1)
    throw new Refusal('BadUsage', 'A UID belongs to one object, so it cannot be given for several.');
  return { input, names, options, amendment, rules };
}

export async function selectObjects(
  { input, names, options, amendment, rules }: DeleteRequest,
  reached: ReachedHub,
  api: KubeClient,
): Promise<Deletion> {
  const { namespace, uid } = input;
  const wanted = (await locateObjects(api, reached.source, names, namespace)).map((it) => ({
    ...it,
    uid: uid ?? it.uid,
  }));
  const found = await pLimit(8).map(wanted, (it) => identify(api, it));
  const isBatch = wanted.length > 1;
  // Repeating a command must find its batch, whichever of its objects are left by then.
  const list = {
    apiVersion: 'v1',
    kind: 'List',
    name: `${wanted.length} objects`,
    uid: digestOf(wanted.map(addressOf)),
  };
  const target = isBatch ? list : (found[0]?.root as Identified);
  const id = teardownId('delete', reached.id, isBatch ? { ...target, name: 'batch' } : target);
  const cascade = { includeUsers: input.includeUsers === true, byGuard: false };
  const request = { ...amendment, hub: { id: reached.id, name: reached.name }, target, options, cascade };
  const summary = newSummary(id, 'delete', request, new Date().toISOString());
  const draft = { summary, hub: reached.source, member: locateMember(input, reached.source) };

  const absent = found.filter(({ present, successor }) => !present && !successor).map(({ root }) => root);
  const survived =
    absent.length > 0 ? await rootsWithSurvivors(ADAPTERS, { ...draft, brief: { roots: absent, rules } }) : new Set();
  const missing: Deletion['missing'] = [];
  const roots: Identified[] = [];
  for (const { root, present, successor } of found) {
    if (present || survived.has(root.uid)) roots.push(root);
    else {
      const detail = successor
        ? ` with the UID ${root.uid}.`
        : `.${missing.length === 0 ? await nearNames(api, root) : ''}`;
      missing.push({
        object: root,
        refusal: new Refusal('UnknownTarget', `${reached.name} has no ${describe(root)}${detail}`),
      });
    }
  }
  return { ...draft, brief: { roots, rules }, reached, missing, isBatch };
}

async function identify(
  api: KubeClient,
  object: Reference,
): Promise<{ root: Identified; present: boolean; successor: boolean }> {
  const found = await api.get({ ...object, uid: undefined }).catch((error: unknown) => {
    if (!(error instanceof KubeError && error.reason === 'KindNotServed')) throw error;
  });
  const uid = object.uid ?? found?.metadata.uid ?? VANISHED + digestOf([addressOf(object)]);
  const present = found?.metadata.uid === uid;
  return { root: { ...object, uid }, present, successor: found !== undefined && !present };
}

async function nearNames(api: KubeClient, object: Reference): Promise<string> {
  const others = await api.list(object, { namespace: object.namespace, metadataOnly: true }).catch((error: unknown) => {
    if (hasCode(error, 403, 404)) return [];
    throw error;
  });
  return didYouMean(
    object.name,
    others.map(({ metadata }) => metadata.name),
  );
}
