import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { KnownClusters } from '../../config/known-clusters.js';
import { hubSettingsSchema } from '../../model/config.js';
import { startEndpoint } from './endpoint.js';
import { writeConfig } from './orphans.js';
import { eventually, type Scenario } from './scenario.js';

/** Gives the status to answer with. Nothing is 200. */
type Handler = (call: any) => number | void | Promise<number | void>;

/** The state folder would give a config's hooks to the file's later tests. */
export async function forgetSettingsAfterTest(s: Scenario<any>) {
  const [known, hubId] = [new KnownClusters(s.stateDir), await s.hub.api.identity()];
  const settings = hubSettingsSchema.parse({ metrics: {} });
  s.afterTest(async () => {
    const record = await known.find('hubs', hubId);
    if (record) await known.remember('hubs', hubId, { ...record, settings });
  });
}

/** A config whose hooks are URLs of the test's own. `hooks` has the settings of each by its name, which is its point unless they give one. */
export async function configWithHooks(s: Scenario<any>, hooks: Record<string, object>, hub: object = {}) {
  const [calls, handlers, notices]: [any[], Record<string, Handler>, any[]] = [[], {}, []];
  const endpoint = await startEndpoint(async (request, response) => {
    const [name, body]: [string, any] = [path.basename(request.url), await json(request)];
    if (name === 'notices') return void (notices.push(body), response.end());
    calls.push({ ...body, name });
    const status = await handlers[name]?.(body);
    response.writeHead(status || 200, { 'retry-after': '1' }).end(`${name} has spoken`);
  });
  s.afterTest(endpoint.stop);
  const secretFile = path.join(s.stateDir, 'hook.secret');
  await writeFile(secretFile, 'not-so-secret');
  const entries = Object.entries(hooks).map(([name, more]) => ({
    name,
    at: name,
    url: `${endpoint.url}/${name}`,
    secretFile,
    ...more,
  }));
  const webhook = { url: `${endpoint.url}/notices` };
  await forgetSettingsAfterTest(s);
  return {
    config: await writeConfig(s, { kubeconfig: s.kubeconfig, hooks: entries, webhook, ...hub }),
    handlers,
    calls,
    notices,
    /** Each call once, however often it was repeated. */
    made: () => [...new Map(calls.map((it) => [it.key, `${it.undo ? 'undo ' : ''}${it.name} ${it.cluster}`])).values()],
    called: (name: string, times = 1) =>
      eventually(`${name} to be called`, () => calls.filter((it) => it.name === name).length >= times),
  };
}
