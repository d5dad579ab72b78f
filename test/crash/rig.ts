import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { isOpen, type Teardown, Unmoor } from '../../client/index.js';
import type { Shortfall } from '../../sandbox/capacity.js';
import * as make from '../../sandbox/manifests.js';
import { until } from '../../sandbox/until.js';
import { startCli } from '../support/cli.js';
import type { TestCluster } from '../support/fleet-backend.js';
import type { Scenario } from '../support/scenario.js';
import { followAuditLogs, receiptOf, stateOf } from './evidence.js';
import { differences, type Order, type Outcome } from './oracle.js';
import { type Fault, Proxy } from './proxy.js';

/** One thing that unmoor is asked to do, on the smallest fleet that makes it write all it can. */
export interface Case<S extends Scenario<any> = Scenario<any>> {
  name: string;
  /** May return the end of a watch on capacity. */
  arrange(s: S): Promise<void | (() => Promise<Shortfall[]>)>;
  /** Returns the teardowns, once they have ended. */
  act(rig: Rig<S>): Promise<Teardown[]>;
  /** What the clean run must show, so that agreeing with it means something. */
  expect(teardowns: Teardown[]): void;
  orders: Order[];
  /** It reads everything afresh, so it has no cache to go stale. */
  watchless?: boolean;
}

/** A teardown that has neither written nor changed for this long is stuck. It is above a reconcile's quiet minute. */
const STUCK_MS = 150_000;
const SETTLED_MS = 1500;

/** A fleet behind the proxy, a Temporal server, and a worker process that a fault may do with as it likes. */
export class Rig<S extends Scenario<any> = Scenario<any>> {
  proxy: Proxy;
  worker: ReturnType<typeof startCli>;
  private readonly workers: Rig['worker'][] = [];
  private readonly cleanRuns = new Map<Case<S>, Outcome & { events: string[] }>();
  private isUsed = false;

  /** The scenario must be detached. */
  constructor(readonly s: S) {
    beforeAll(async () => {
      s.unmoor = new Unmoor({ stateDir: s.stateDir, worker: false });
      const { address, namespace } = await s.unmoor.location();
      s.temporal = new Client({ connection: await Connection.connect({ address }), namespace });
    });
    beforeEach(async () => {
      this.proxy = await Proxy.open(this.clusters, s.stateDir);
      this.startWorker();
      this.isUsed = false;
      s.afterTest(async () => {
        await Promise.all(this.workers.splice(0).map(kill));
        this.proxy.close();
      });
    });
  }

  get clusters(): TestCluster[] {
    const { hub, members, member1, member2 } = this.s.fleet;
    return [hub, ...(members ?? [member1, member2])];
  }
  /** For any request: the hub as unmoor may reach it, and the plan approved. */
  get request() {
    return { kubeconfig: this.proxy.kubeconfigs.hub, approve: ['plan' as const] };
  }

  startWorker() {
    this.workers.push((this.worker = startCli(['worker'], { UNMOOR_STATE_DIR: this.s.stateDir })));
  }

  /** Its successor starts while Temporal waits out the dead one's heartbeat. */
  async killWorker() {
    await kill(this.worker);
    this.proxy.cutConnections();
    this.startWorker();
  }

  /** Waits for as long as many crashes take. */
  until(what: string, check: () => Promise<boolean>) {
    return until(what, check, { timeoutSeconds: 600, intervalMs: 200 });
  }

  async ended(started: Teardown | Promise<Teardown>): Promise<Teardown> {
    const { id } = await started;
    const stuck = new AbortController();
    let [last, writes, since] = [undefined as Teardown, 0, Date.now()];
    const timer = setInterval(() => {
      if (writes !== this.proxy.writes.size) [writes, since] = [this.proxy.writes.size, Date.now()];
      if (Date.now() - since > STUCK_MS) stuck.abort();
    }, 1000);
    try {
      for await (const { teardown } of this.s.unmoor.watch(id, { signal: stuck.signal })) last = teardown;
    } finally {
      clearInterval(timer);
    }
    if (!isOpen(last)) return last;
    const { steps, gate, blockers } = last;
    throw new Error(`${id} is stuck: ${JSON.stringify({ steps, gate, blockers })} ${this.worker.output.stderr}`);
  }

  async clean(subject: Case<S>) {
    if (!this.cleanRuns.has(subject)) {
      const { teardowns, judge } = await this.run(subject, {});
      subject.expect(teardowns);
      this.cleanRuns.set(subject, { ...(await judge()), events: [...this.proxy.events] });
    }
    return this.cleanRuns.get(subject);
  }

  /** Runs the case from a fresh fleet. `judge` collects the evidence, and gives the fleet time to settle as `expected`. */
  async run(subject: Case<S>, fault: Fault) {
    const { s, proxy, clusters } = this;
    proxy.fault = {};
    if (this.isUsed) {
      await s.fleet.reset();
      s.ns = `t-${randomBytes(4).toString('hex')}`;
      await s.create(make.namespace(s.ns));
    }
    this.isUsed = true;
    const shortfalls = await subject.arrange(s);
    // The worker keeps an ended teardown's watches for a while.
    proxy.cutConnections();
    proxy.forget();
    const effects = await followAuditLogs(clusters, proxy.writes);

    proxy.fault = fault;
    const teardowns = await subject.act(this).finally(() => (proxy.fault = {}));

    const judge = async (expected?: Outcome): Promise<Outcome> => {
      await Promise.all(clusters.slice(1).map((member) => this.reveal(member)));
      return {
        state: await this.settledState(expected?.state),
        receipt: receiptOf(teardowns, s.ns),
        effects: await effects(),
        shortfalls: shortfalls ? await shortfalls() : [],
        cachedReads: [...proxy.cachedReads],
      };
    };
    return { teardowns, judge };
  }

  /** Brings a dead member back to be looked into, without its agent. */
  private async reveal(member: TestCluster) {
    if (await member.api.identity().catch(() => false)) return;
    await this.s.fleet.revive(member);
    await this.s.fleet.stopAgent?.(member.name);
  }

  private async settledState(expected?: string[]): Promise<string[]> {
    let state: string[] = [];
    const isSettled = async () => {
      const before = state;
      state = await stateOf(this.clusters, this.s.ns);
      if (differences('', state, expected ?? before).length === 0 && !/"terminating"/.test(state.join())) return true;
      await sleep(SETTLED_MS);
      return false;
    };
    // If it never does, the comparison says what differs.
    await until('the fleet to settle', isSettled, { timeoutSeconds: 45 }).catch((error) => {
      if (!expected) throw new Error(`${error.message}: ${state.filter((it) => /"terminating"/.test(it))}`);
    });
    return state;
  }
}

async function kill({ child, ended }: Rig['worker']) {
  child.kill('SIGKILL');
  await ended;
}
