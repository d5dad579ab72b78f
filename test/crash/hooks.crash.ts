// A roll or a replace makes the same write more than once, so these runs are struck at every write and hook call, not at named points.
import pLimit from 'p-limit';
import * as make from '../../sandbox/manifests.js';
import { configWithHooks } from '../support/hooks.js';
import { Scenario } from '../support/scenario.js';
import { LONG_MS } from './campaign.js';
import { differences } from './oracle.js';
import type { Fault } from './proxy.js';
import { type Case, Rig } from './rig.js';

const s = new Scenario({ detached: true });
const rig = new Rig(s);

function killingAfterEachWrite(): Fault {
  const inTurn = pLimit(1);
  return {
    write: (exchange) =>
      inTurn(async () => {
        if (exchange.abandoned) return undefined;
        const reply = await exchange.forward();
        return reply.status >= 300 ? reply : void (await rig.killWorker());
      }),
  };
}

test.each([
  ['roll', ['before-release', 'stopped', 'drained', 'restored']],
  ['unjoin', ['after-unjoin']],
  ['replace', ['before-release', 'stopped', 'after-unjoin']],
] as const)(
  '%s, killed after each write and in each hook, ends as a clean one, and repeats each call under its key',
  async (verb, points) => {
    const hooks = await configWithHooks(s, Object.fromEntries(points.map((at) => [at, {}])), {
      kubeconfig: rig.request.kubeconfig,
    });
    const subject: Case = {
      name: verb,
      async arrange() {
        await Promise.all([s.propagate([s.app('web')]), s.propagateMovable(s.app('db', { replicas: 1 }))]);
        if (verb === 'replace') await s.propagate([s.app('pinned')], { placement: make.divided('member1') });
        await s.capacity({ db: 1 }).then((stop) => stop());
        return s.capacity({ web: 2, ...(verb === 'replace' && { pinned: 2 }) });
      },
      async act() {
        const input = { config: hooks.config, cluster: 'member1', successor: 'member2', stopFirst: 'app=db' };
        return [await rig.ended(s.unmoor[verb]({ ...input, approve: ['plan', 'outage:StopFirst'] }))];
      },
      expect: ([{ state }]) => expect(state).toBe('completed'),
      orders: [],
    };
    const clean = await rig.clean(subject);
    hooks.calls.length = 0;
    const timesOf = (key: string) => hooks.calls.filter((it) => it.key === key).length;
    for (const at of points) hooks.handlers[at] = ({ key }) => (timesOf(key) === 1 ? rig.killWorker() : undefined);

    const run = await (await rig.run(subject, killingAfterEachWrite())).judge(clean);

    const parts = ['state', 'receipt', 'effects'] as const;
    expect([parts.flatMap((part) => differences(part, run[part], clean[part])), run.shortfalls]).toEqual([[], []]);
    expect(hooks.made()).toEqual(points.map((at) => `${at} member1`));
    expect(hooks.calls.filter(({ key }) => timesOf(key) < 2)).toEqual([]);
  },
  LONG_MS,
);
