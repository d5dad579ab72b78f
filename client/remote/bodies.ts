import type { z } from 'zod';
import { MOST_ROOTS } from '../../model/cascade/records.js';
import { Refusal } from '../../model/refusal.js';
import { briefOf, type DeleteInput } from '../cascade-draft.js';
import { readManifests } from '../manifests.js';

/** What only the server decides, by the name that an error gives it. Dropping one silently could change the target. */
const SERVERS_OWN: Record<string, string> = {
  kubeconfig: '--kubeconfig',
  context: '--context',
  config: '--config',
  memberKubeconfig: '--member-kubeconfig',
  memberContext: '--member-context',
  metricsUrls: '--metrics-url',
  prometheusUrl: '--prometheus',
  prometheusLabels: 'prometheusLabels',
  controller: 'controller',
  by: 'by',
  authenticatedBy: 'authenticatedBy',
};

export function refuseServersOwn(input: object): void {
  for (const [key, value] of Object.entries(input)) {
    const isSet = Array.isArray(value) ? value.length > 0 : value !== undefined;
    if (isSet && Object.hasOwn(SERVERS_OWN, key)) {
      const why = "hubs, members and URLs come from the server's config, and the caller from the token";
      throw new Refusal('BadUsage', `${SERVERS_OWN[key]} does not go with a server: ${why}.`);
    }
  }
}

/** The fields of the input that the route takes. The server is their judge. */
export function bodyOf(schema: z.ZodObject, input: object): object {
  refuseServersOwn(input);
  return Object.fromEntries(Object.entries(input).filter(([key]) => Object.hasOwn(schema.shape, key)));
}

/** Rule files are read here, as the server takes no path. */
export function withRulesRead<T extends Pick<DeleteInput, 'rules'>>(input: T): T {
  return { ...input, rules: briefOf(input.rules).rules };
}

/** So are manifests, of which only the names are sent. */
export async function withFilesRead(input: DeleteInput): Promise<DeleteInput> {
  const { object, objects = [], files = [], recursive } = input;
  const read = withRulesRead(input);
  if (files.length > 0 && (object !== undefined || objects.length > 0))
    throw new Refusal('BadUsage', 'Name the objects as TYPE/NAME, or give -f, but not both.');
  const named = files.length > 0 ? await readManifests(files, { recursive }) : objects;
  if (named.length > MOST_ROOTS)
    throw new Refusal('BadUsage', `${named.length} objects are named; a delete takes at most ${MOST_ROOTS}.`);
  return { ...read, objects: named };
}
