import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { JsonPatch } from '../../model/lists.js';
import { type Site, valueAt } from '../../model/succession/sites.js';
import { isStopping } from '../../model/summary.js';
import type { MemberPass } from '../adapter/contract.js';
import { managerOf } from '../writers/managers.js';
import { isContested, makeEdit } from '../writers/reverts.js';

export function patchOf(object: object, sites: Site[]): JsonPatch {
  return sites.flatMap(({ path, value }): JsonPatch => [
    { op: 'test', path, value: valueAt(object, path) },
    { op: 'add', path, value },
  ]);
}

/** An edit that is meant to last belongs in the object's source, if a tool keeps it in step with one. */
export function editOrAwait(pass: MemberPass, object: PartialObject, patch: JsonPatch): void {
  const manager = managerOf(object);
  if (manager)
    return pass.wait({
      object: referenceTo(object),
      reason: 'AwaitsCommit',
      message: `${manager.name} manages it, so unmoor does not edit it`,
      remedy: `Make this change in its source, and let it sync: ${JSON.stringify(patch)}`,
      patch,
      atOnce: true,
    });
  const field = patch[0]?.path.split('/')[2] ?? '';
  const edit = {
    code: JSON.stringify([isStopping(pass.summary), patch.at(-1)?.value]),
    name: 'the edit that hands it over',
    field,
  };
  if (!isContested(pass, object, edit)) makeEdit(pass, object, edit, patch);
}
