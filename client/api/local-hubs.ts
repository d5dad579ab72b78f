import path from 'node:path';
import { findConfig } from '../../config/config-file.js';
import { KnownClusters } from '../../config/known-clusters.js';
import { openStateFolder } from '../../config/state-folder.js';
import type { Log } from '../../io/log.js';
import { Refusal } from '../../model/refusal.js';
import { type HubLocation, hubsAt, locateHub, namesHub } from '../hub-access.js';
import { readableConfig } from '../remedies.js';

/** The hubs that the flags name, or else the config's and those that the state folder has seen. */
export async function localHubs(
  where: HubLocation & { stateDir?: string },
  log: Log,
): Promise<{ config?: string; locations: HubLocation[] }> {
  const given = findConfig(where.config)?.file;
  if (namesHub(where)) return { config: given, locations: [where] };
  const known = new KnownClusters(await openStateFolder(where.stateDir));
  const ids = await known.hubIds();
  const recorded = await Promise.all(ids.map((id) => known.find('configs', id)));
  // A server has one config. The hubs of any other keep what the state folder has of their settings.
  const config = given ?? recorded.flatMap((it) => it?.files ?? []).find((file) => readableConfig(file));
  const byName = new Map(hubsAt({ config }).map((hub) => [locateHub(hub).name, hub]));
  for (const [index, id] of ids.entries()) {
    const { files: [file] = [], context: name = '' } = recorded[index] ?? {};
    const { files = [], context } = (await known.find('hubs', id)) ?? {};
    if ((file === config && byName.has(name)) || files.length === 0) continue;
    // Of a list of files, one has the context.
    const hub = files.map((kubeconfig) => ({ kubeconfig, context })).find(isUsable);
    if (!hub) log(`Warning: the context ${context} is no longer in ${files.join(path.delimiter)}.`, 'warn');
    else if (!byName.has(locateHub(hub).name)) byName.set(locateHub(hub).name, hub);
  }
  return { config, locations: [...byName.values()] };
}

function isUsable(hub: HubLocation): boolean {
  try {
    return !!locateHub(hub);
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}
