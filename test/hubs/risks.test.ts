// What Karmada's adapter asks about before it evicts a copy from member1, and what it only mentions.
import { HubSnapshot } from '../../hubs/karmada/api/snapshot.js';
import { cautionsOf, outagesOf } from '../../hubs/karmada/eviction/risks.js';
import { marksOfWeb } from '../reconcile/objects.js';
import { bindingOf, clusterOf, DIVIDED, WEB, workOf } from './karmada.js';

const POLICY = { 'propagationpolicy.karmada.io/permanent-id': 'policy' };
const on = (shares: object) => Object.entries(shares).map(([name, replicas]) => ({ name, replicas }));
const whole = { placement: {}, clusters: on({ member1: 2, member2: 2 }) };
const alone = { clusters: on({ member1: 2 }) };
const purging = (purgeMode: string) => ({ ...alone, failover: { application: { purgeMode } } });
const placed = (more: object) => ({ placement: { ...DIVIDED, ...more } });

/** The hub last heard of every copy that it is healthy, with all its replicas ready. */
function risksOf({ member2 = {}, labels = POLICY, ...given }: any) {
  const spec = { placement: DIVIDED, clusters: on({ member1: 1, member2: 1 }), ...given };
  const aggregatedStatus = spec.clusters.map(({ name, replicas }) => ({
    clusterName: name,
    applied: true,
    health: 'Healthy',
    status: { replicas, readyReplicas: replicas, availableReplicas: replicas },
  }));
  const work = workOf(marksOfWeb(), { ...(spec.resource ?? WEB), metadata: { namespace: 'shop', name: 'web' } });
  const clusters = [clusterOf('member1'), clusterOf('member2', member2)];
  const snapshot = new HubSnapshot('member1', clusters, [bindingOf(spec, { aggregatedStatus }, labels)], [work], {});
  const [copy] = snapshot.copies;
  return [outagesOf(copy, snapshot, 0), cautionsOf(copy, snapshot)].map((risks) => risks.map(({ reason }) => reason));
}

test.each<[string, object, string[], string[]]>([
  ['is divided over both', {}, [], []],
  ['runs on both', whole, [], ['FewerCopies']],
  ['runs on both, and the other is dead', { ...whole, member2: { ready: 'False' } }, ['NoPlacement'], []],
  ['is pinned', { ...alone, ...placed({ clusterAffinity: { clusterNames: ['member1'] } }) }, ['NoPlacement'], []],
  ['has lost its policy', { labels: {} }, ['NoPolicy'], ['NoPolicy']],
  ['is purged directly', purging('Directly'), ['StopFirst'], []],
  ['is purged gracefully', purging('Gracefully'), [], []],
  ['tolerates the cordon', placed({ clusterTolerations: [{ operator: 'Exists' }] }), [], ['ToleratesCordon']],
  ['is in an affinity group', { workloadAffinityGroups: { affinityGroup: 'suite=shop' } }, [], ['AffinityGroup']],
  ['is a Divided Job', { resource: { ...WEB, apiVersion: 'batch/v1', kind: 'Job' } }, ['JobRunning', 'DividedJob'], []],
])('a workload that %s', (_, given, asked, mentioned) => expect(risksOf(given)).toEqual([asked, mentioned]));
