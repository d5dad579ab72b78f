const common = {
  testEnvironment: './test/support/environment.mjs',
  // What environment.mjs hands to a file is meant to outlive it.
  testEnvironmentOptions: { globalsCleanup: 'off' },
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
};

// Tests that start a server or need the build: these folders, and elsewhere this suffix. `npm run test:quick` runs the rest.
export const INTEGRATION = ['<rootDir>/test/(scenarios|replay|deploy|docs)/', '\\.integration\\.test\\.ts$'];

export default {
  ...common,
  roots: ['test'],
  globalSetup: './test/support/fleet-setup.mjs',
  globalTeardown: './test/support/fleet-teardown.mjs',
  runner: './test/support/runner.mjs',
  testSequencer: './test/support/sequencer.mjs',
  testMatch: [
    // `npm run test:crash` sets this, to run every point of test/crash.
    process.env.UNMOOR_TEST_POINTS ? '**/*.crash.ts' : '**/*.test.ts',
    // The traps test upstream's behaviour and not unmoor. `npm run test:upstream` and `test:traps` set this.
    ...(process.env.UNMOOR_TEST_TRAPS ? ['**/*.trap.ts'] : []),
  ],
  ...(process.env.UNMOOR_TEST_QUICK && { testPathIgnorePatterns: INTEGRATION, maxWorkers: '100%' }),
  // Well above the 120 s of any one wait, so that a hang fails with what was waited for.
  testTimeout: 400_000,
};
