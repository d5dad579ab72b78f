import path from 'node:path';
import { KnownClusters } from '../../config/known-clusters.js';
import { openStateFolder } from '../../config/state-folder.js';
import type { Log } from '../../io/log.js';
import { Refusal } from '../../model/refusal.js';
import { type HubLocation, hubsAt, locateHub, namesHub } from '../hub-access.js';

/**
 * The hubs that the flags name, or else the config's and those that the state folder has seen. The latter are reached by
 * kubeconfig, and never by a config that they once had: a start would put its settings in place of the stored ones.
 */
export async function localHubs(where: HubLocation & { stateDir?: string }, log: Log): Promise<HubLocation[]> {
  if (namesHub(where)) return [where];
  const known = new KnownClusters(await openStateFolder(where.stateDir));
  const locations = hubsAt(where);
  for (const id of await known.hubIds()) {
    const { files = [], context } = (await known.find('hubs', id)) ?? {};
    const isListed = locations
      .map(locateHub)
      .some(({ name, source }) => name === context || (source.context === context && source.files[0] === files[0]));
    if (isListed || files.length === 0) continue;
    // Of a list of files, one has the context.
    const hub = files.map((kubeconfig) => ({ kubeconfig, context })).find(isUsable);
    if (hub) locations.push(hub);
    else log(`Warning: the context ${context} is no longer in ${files.join(path.delimiter)}.`, 'warn');
  }
  return locations;
}

function isUsable(hub: HubLocation): boolean {
  try {
    return !!locateHub(hub);
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
