import TestRunner from 'jest-runner';
import { NOT_QUICK, ON_A_FLEET } from './sequencer.mjs';

const isOnKubeFleet = ({ path }) => path.includes('/scenarios/kubefleet/');

/**
 * Gives KubeFleet's scenarios one worker of their own, and after them the files that need a server or the build, but no fleet.
 * Spread over all workers, the first would make each start a second sandbox, and the others would keep each one's idling.
 * The quick files come last, and fill the cores while the last scenarios wait.
 */
export default class {
  supportsEventEmitters = true;
  #listeners = [];

  constructor(config, context) {
    this.config = config;
    this.context = context;
  }

  on(event, listener) {
    const entry = { event, listener };
    this.#listeners.push(entry);
    return () => (this.#listeners = this.#listeners.filter((it) => it !== entry));
  }

  async runTests(tests, watcher, options) {
    const run = (files, maxWorkers) => {
      const runner = new TestRunner({ ...this.config, maxWorkers }, this.context);
      for (const { event, listener } of this.#listeners) runner.on(event, listener);
      return runner.runTests(files, watcher, options);
    };
    const { maxWorkers } = this.config;
    const own = tests.filter(isOnKubeFleet);
    const isOneWorkersShare = own.length > 0 && own.length * maxWorkers < tests.length;
    if (options.serial || !isOneWorkersShare) return run(tests, maxWorkers);
    const fleetless = tests.filter(({ path }) => !ON_A_FLEET.test(path) && NOT_QUICK.test(path));
    const others = tests.filter((it) => !own.includes(it) && !fleetless.includes(it));
    await Promise.all([run(own, 1).then(() => run(fleetless, 1)), run(others, maxWorkers - 1)]);
  }
}
