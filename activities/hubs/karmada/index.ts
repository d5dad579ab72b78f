import { groupOf, type Reference } from '../../../model/reference.js';
import type { KubeClient } from '../../kube/client.js';
import { Mirror } from '../../kube/mirror.js';
import type { Look } from '../../survey/look.js';
import type { Departure, Hub } from '../hub.js';
import { parseBinding } from './binding.js';
import { type Cluster, parseCluster } from './cluster.js';
import { evict } from './evict.js';
import { forget } from './forget.js';
import { memberPermissions, readGrant } from './grant.js';
import { marksFor } from './marks.js';
import { CLUSTER, CLUSTER_RESOURCE_BINDING, executionNamespaceOf, RESOURCE_BINDING, WORK } from './names.js';
import { plan } from './plan.js';
import { connectToMember, hubPermissions, readRegistration } from './registration.js';
import { rollBack } from './roll-back.js';
import { Site } from './site.js';
import { doubtAbout } from './strays.js';
import { parseWork } from './work.js';
import { finalizeWorks, placedBy, withdraw } from './works.js';

export const karmada = {
  name: 'Karmada',
  group: groupOf(CLUSTER),
  open: (api: KubeClient): Hub => ({
    clusters: async () => (await api.snapshot(CLUSTER, {}, parseCluster)).items,
    depart: (target, onChange) => depart(api, target, onChange),
  }),
};

function depart(api: KubeClient, { name }: Reference, onChange: () => void): Departure {
  const clusters = new Mirror(api, CLUSTER, { parse: parseCluster, onChange });
  const bindings = [RESOURCE_BINDING, CLUSTER_RESOURCE_BINDING].map(
    (kind) => new Mirror(api, kind, { parse: parseBinding, onChange }),
  );
  const works = new Mirror(api, WORK, { namespace: executionNamespaceOf(name), parse: parseWork, onChange });
  // Works before bindings: a Work that is listed then has its binding listed too, or is truly an orphan.
  const mirrors = [works, ...bindings, clusters];

  const cluster = async (): Promise<Cluster | undefined> =>
    (await clusters.items()).find(({ metadata }) => metadata.name === name);
  const existing = async (): Promise<Cluster> => {
    const found = await cluster();
    if (!found) throw new Error(`${name} is no longer on the hub`);
    return found;
  };

  // One picture for a whole look, so that nothing is removed that its inventory has not recorded.
  let sites = new WeakMap<Look, Promise<Site>>();
  const readSite = async ({ options }: Look): Promise<Site> => {
    const [placed, bound] = [await works.items(), await Promise.all(bindings.map((mirror) => mirror.items()))];
    return new Site(name, await clusters.items(), bound.flat(), placed, options.keepWorkloads);
  };
  const siteOf = (look: Look): Promise<Site> => {
    const site = sites.get(look) ?? readSite(look);
    sites.set(look, site);
    return site;
  };

  return {
    api,
    marks: marksFor(name),
    seriesLabels: ['member_cluster', 'cluster_name', 'cluster'],
    async refresh() {
      for (const mirror of mirrors) await mirror.refresh();
      sites = new WeakMap();
    },
    close: () => mirrors.forEach((mirror) => mirror.close()),
    cluster,
    permissions: (member) => hubPermissions(member as Cluster),
    memberPermissions: (member) => memberPermissions(member as Cluster),
    connectToMember: async () => connectToMember(api, await existing()),
    registration: async () => readRegistration(api, await existing()),
    grant: async (member) => readGrant(await existing(), member),
    placed: async (look) => placedBy(await siteOf(look)),
    doubtAbout: async (look, stray) => doubtAbout(api, await siteOf(look), stray),
    plan: async (look, member) => plan(look, await siteOf(look), member),
    evict: async (look) => evict(look, await siteOf(look)),
    finalizeWorks: async (look) => finalizeWorks(look, await siteOf(look)),
    withdraw: async (look) => withdraw(look, await siteOf(look)),
    forget: async (look) => forget(look, await siteOf(look)),
    rollBack: async (look) => rollBack(look, await siteOf(look)),
  };
}
