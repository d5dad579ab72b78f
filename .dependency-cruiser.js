/** Each folder imports only those before it, type imports included. */
const LAYERS = [
  'model',
  'io',
  'kube',
  'config',
  'history',
  'reconcile',
  'hubs',
  'activities',
  'workflows',
  'worker',
  'client',
  'console',
];
const TOOLS = ['sandbox', 'bench', 'test'];

const within = (...folders) => `^(${folders.join('|')})/`;
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

export default {
  forbidden: [
    forbid('no-cycle', {}, { circular: true }),
    ...LAYERS.slice(0, -1).map((layer, index) =>
      forbid('layers', { path: within(layer) }, { path: within(...LAYERS.slice(index + 1)) }),
    ),
    forbid('tools', { path: within(...LAYERS), pathNot: '^client/cli/demo/' }, { path: within(...TOOLS) }),

    forbid('hubs-are-injected', { path: within('activities', 'workflows') }, { path: within('hubs') }),
    forbid('hubs-by-registry', { path: within('worker', 'client') }, { path: '^hubs/[^/]+/' }),
    forbid('hubs-stand-alone', { path: '^hubs/([^/]+)/' }, { path: within('hubs'), pathNot: '^hubs/$1/' }),
    forbid('activities-by-preview', { path: within('client') }, { path: '^activities/(?!preview/)' }),

    // It knows only the HTTP API.
    forbid(
      'console-by-api',
      { path: within('console') },
      { path: within(...LAYERS.slice(0, -1)), pathNot: '^client/api/schemas/' },
    ),
    forbid(
      'console-by-types',
      { path: within('console') },
      { path: within('client'), dependencyTypesNot: ['type-only'] },
    ),

    // Workflow code is replayed, so it must do no I/O.
    forbid(
      'workflows-use-model',
      { path: within('workflows') },
      { path: within(...LAYERS.slice(1, LAYERS.indexOf('activities'))) },
    ),
    forbid(
      'workflows-use-activity-types',
      { path: within('workflows') },
      { path: within('activities'), dependencyTypesNot: ['type-only'] },
    ),
    forbid('no-io', { path: within('model', 'workflows') }, { dependencyTypes: ['core'] }),
    forbid(
      'no-io',
      { path: within('model', 'workflows') },
      { path: '@kubernetes/|@temporalio/(client|worker|activity)' },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: 'node_modules' },
    exclude: { path: '^dist/' },
    preserveSymlinks: true,
  },
};
