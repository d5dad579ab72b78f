// An older hub's API server drops the fields that it does not know, and accepts the write all the same.
import { apiPath } from '../../../kube/discovery.js';
import { isRecord } from '../../../model/evidence/traits.js';
import type { Risk } from '../../../model/lists.js';
import type { Kind, Reference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { Recent } from '../../../reconcile/memo.js';
import { startOf } from '../eviction/move.js';
import { mustFreeze } from '../eviction/old-copy.js';
import { mustDetach } from '../membership/remove-work.js';
import { RESOURCE_BINDING, WORK } from './names.js';
import type { Copy, HubSnapshot } from './snapshot.js';

const MAX_AGE_MS = 60_000;
const [suspends, preserves] = [new Recent<boolean>(), new Recent<boolean>()];

/** Whether the published schema of a kind keeps a field. */
function keepsField(document: unknown, { kind }: Kind, path: string[]): boolean {
  const inside = (value: unknown, key: string): unknown => (isRecord(value) ? value[key] : undefined);
  const schemas = inside(inside(document, 'components'), 'schemas');
  let schema = Object.entries(isRecord(schemas) ? schemas : {}).find(([name]) => name.endsWith(`.${kind}`))?.[1];
  for (const key of path) {
    const field = inside(inside(schema, 'properties'), key);
    if (!field) return inside(schema, 'x-kubernetes-preserve-unknown-fields') === true;
    schema = field;
  }
  return true;
}

function stores(pass: MemberPass, answer: Recent<boolean>, kind: Kind, path: string[]): Promise<boolean> {
  return answer.read(pass, MAX_AGE_MS, async () => {
    const request = { method: 'GET', path: `/openapi/v3${apiPath(kind.apiVersion)}` } as const;
    return keepsField(await pass.hub.api.transport.json(request), kind, path);
  });
}

function tooOld(object: Reference, need: string, field: string): Risk {
  const message = `${need}, and this hub does not store ${field}. Upgrade Karmada to v1.13.3 or later`;
  return { object, reason: 'HubTooOld', message };
}

/** Why the copy cannot be moved on this hub, if it cannot. */
export async function unsupportedMove(pass: MemberPass, snapshot: HubSnapshot, copy: Copy): Promise<Risk | undefined> {
  if (!copy.scheduled) return undefined;
  const frozen = mustFreeze(copy, snapshot);
  if (!frozen && startOf(copy, snapshot, pass.now).way !== 'stop-first') return undefined;
  if (await stores(pass, suspends, RESOURCE_BINDING, ['spec', 'suspension', 'scheduling'])) return undefined;
  const need = frozen ? 'it must not run again' : 'it must not start elsewhere before it has stopped';
  return tooOld(copy.template, need, "a binding's spec.suspension.scheduling");
}

export async function unsupportedIn(pass: MemberPass, snapshot: HubSnapshot): Promise<Risk[]> {
  const risks: Risk[] = [];
  for (const copy of snapshot.copies) risks.push(...[(await unsupportedMove(pass, snapshot, copy)) ?? []].flat());
  const kept = snapshot.works.filter((work) => mustDetach(work, snapshot)).flatMap(({ manifests }) => manifests);
  if (kept.length === 0 || (await stores(pass, preserves, WORK, ['spec', 'preserveResourcesOnDeletion']))) return risks;
  const field = "a Work's spec.preserveResourcesOnDeletion";
  return [...risks, ...kept.map(({ object }) => tooOld(object, `it must outlive its Work in ${snapshot.name}`, field))];
}
