import { TestEnvironment } from 'jest-environment-node';
import { SharedWorker } from './shared-worker.mjs';

// Unlike a test's modules, this one is loaded once for each jest worker.
const sharedWorker = new SharedWorker();

export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.sharedWorker = sharedWorker;
    this.global.importOnce = (specifier) => import(specifier);
  }
}
