import { TestEnvironment } from 'jest-environment-node';
import './key-exchange.mjs';
import { SharedWorker } from './shared-worker.mjs';

// Unlike a test's modules, this one is loaded once for each jest worker.
const sharedWorker = new SharedWorker();
const auditOffsets = new Map();

export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.sharedWorker = sharedWorker;
    this.global.auditOffsets = auditOffsets;
    this.global.importOnce = (specifier) => import(specifier);
  }
}
