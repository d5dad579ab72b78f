import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { connect } from '../kube/connect.js';
import { resolveType } from '../kube/resource-names.js';
import { refusalFor } from '../activities/preview/draft.js';
import { names } from '../model/parts.js';
import {
  addressOf,
  describe,
  groupKind,
  groupOf,
  type Reference,
  referenceSchema,
  toReference,
} from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import { parseInput } from './inputs.js';
import { type ObjectName, splitTypeAndName } from './objects.js';

export interface Naming {
  namespace?: string;
  /** Asked only for a type that is not written as its kind, such as `deploy`. */
  hub: () => Promise<KubeconfigSource>;
}

/** The one among these objects that a name means, if any. A name that fits several is refused. */
export async function findNamed(
  given: ObjectName,
  objects: Reference[],
  naming: Naming,
): Promise<Reference | undefined> {
  if (typeof given !== 'string') {
    const named = toReference({
      ...parseInput(referenceSchema, given),
      namespace: given.namespace ?? naming.namespace,
    });
    const fitting = objects.filter(
      (object) => names(named, object) && (named.uid ?? object.uid) === (object.uid ?? named.uid),
    );
    return fitting.length > 0 ? { ...named, uid: undefined } : undefined;
  }
  const { type, name } = splitTypeAndName(given);
  if (name === undefined) throw new Refusal('BadUsage', `"${given}" is not TYPE/NAME, such as deployment/web.`);
  const namesakes = objects.filter(
    (it) => it.name === name && (!it.namespace || it.namespace === (naming.namespace ?? it.namespace)),
  );
  const fitting = (await ofType(type, namesakes, naming)).map((it) =>
    toReference({ ...it, uid: undefined, cluster: undefined }),
  );
  const [first, ...others] = new Map(fitting.map((it) => [addressOf(it), it])).values();
  if (!first || others.length === 0) return first;
  const all = [first, ...others].map(describe).join(', ');
  throw new Refusal('BadUsage', `"${given}" fits ${all}. Give its namespace, or its type's API group.`);
}

async function ofType(type: string, objects: Reference[], { hub }: Naming): Promise<Reference[]> {
  const isWritten = (object: Reference): boolean =>
    [object.kind, `${object.kind}.${groupOf(object)}`].some((it) => it.toLowerCase() === type.toLowerCase());
  if (objects.length === 0 || objects.some(isWritten)) return objects.filter(isWritten);
  const api = connect(await hub());
  try {
    const resource = await resolveType(api, type);
    return objects.filter((object) => groupKind(object) === groupKind(resource));
  } catch (error) {
    throw refusalFor(error);
  } finally {
    api.close();
  }
}

export function describeName(given: ObjectName, namespace?: string): string {
  return typeof given === 'string' ? `${given}${namespace ? ` in the namespace ${namespace}` : ''}` : describe(given);
}
