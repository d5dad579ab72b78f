const HOLD = 'test.unmoor.io/hold';
const CLUSTER = { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster' };

/** A Deployment with a replica in each member. */
async function placeWeb({ sandbox, make, eventually }) {
  const web = make.deployment('default', 'web');
  if (!(await sandbox.hub.api.get({ ...web, ...web.metadata })))
    for (const object of [make.propagationPolicy('default', 'web', [web]), web]) await sandbox.hub.api.create(object);
  for (const { api } of sandbox.members)
    await eventually('web to run', async () => (await api.get({ ...web, ...web.metadata }))?.status?.readyReplicas > 0);
}

/** A ConfigMap and one that it owns. */
async function createFamily({ sandbox, make }, name, childMetadata = {}) {
  const { api } = sandbox.hub;
  const parent = await api.create(make.configMap('default', name));
  const child = make.configMap('default', `${name}-child`);
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid: parent.metadata.uid }];
  await api.create({ ...child, metadata: { ...child.metadata, ownerReferences, ...childMetadata } });
  return parent;
}

/** A cluster that the hub has never reached. */
const createDead = ({ sandbox }, name, labels = {}) =>
  sandbox.hub.api.create({ ...CLUSTER, metadata: { name, labels }, spec: { syncMode: 'Push', id: name } });

const isEvicting = ({ blockers }) => blockers.some(({ reason }) => reason === 'ReplacementNotReady');

async function lastOf({ temporal, eventually }, type) {
  return eventually(`a ${type} to complete`, async () => {
    const query = `WorkflowType = '${type}' AND ExecutionStatus = 'Completed'`;
    for await (const { workflowId } of temporal.workflow.list({ query })) return workflowId;
  });
}

/** What is recorded. Each leaves the fleet fit for those after it. */
export const STORIES = {
  async cancel(stage) {
    const { unmoor, sandbox, request, who, atGate, when, ended, save } = stage;
    await placeWeb(stage);
    await sandbox.setReadyDelay('member2', Infinity);
    const { id } = await unmoor.unjoin({ ...request, cluster: 'member1' });
    await atGate(id, 'plan');
    await save('unjoin-at-plan-gate', id);
    await unmoor.approve(id, who);
    await when(id, isEvicting);
    await save('unjoin-mid-eviction', id);
    await unmoor.cancel(id, who);
    await ended(id);
    await save('unjoin-cancelled', id);
    await sandbox.setReadyDelay('member2', undefined);
  },

  async parts(stage) {
    const { unmoor, sandbox, make, request, who, when, atGate, ended, eventually, save } = stage;
    const pinned = ['first', 'second'].map((name) => make.deployment('default', name));
    const policy = make.propagationPolicy('default', 'pinned', pinned, { placement: make.divided('member1') });
    for (const object of [policy, ...pinned]) await sandbox.hub.api.create(object);
    for (const it of pinned)
      await eventually('it to be placed', () => sandbox.members[0].api.get({ ...it, ...it.metadata }));
    const drain = { ...request, cluster: 'member1', approve: ['plan', 'outage:ServesTraffic'] };
    const { id } = await unmoor.drain(drain);
    await atGate(id, 'outage');
    await unmoor.drain({ ...drain, stuckAfterMs: 60_000 });
    await unmoor.approve(id, { ...who, only: [{ object: 'deployment/first' }] });
    await when(id, ({ receipt }) => receipt.deleted.length > 0);
    await save('drain-answered-in-part', id);
    await unmoor.leave(id, { ...who, object: 'deployment/second' });
    await ended(id);
    await save('drain-with-one-left', id);
    for (const object of [...pinned, policy]) {
      const { uid } = (await sandbox.hub.api.get({ ...object, ...object.metadata })).metadata;
      await sandbox.hub.api.delete({ ...object, ...object.metadata }, { uid });
    }
    await ended((await unmoor.uncordon({ ...request, cluster: 'member1', approve: ['plan'], restore: true })).id);
  },

  async unseen({ unmoor, temporal, config, who, withoutWorker, ended, save }) {
    const id = await withoutWorker(async () => {
      const { id } = await unmoor.unjoin({ config, ...who, cluster: 'member1' });
      await temporal.workflow.getHandle(id).cancel();
      return id;
    });
    await ended(id);
    await save('unjoin-cancelled-before-its-plan', id);
  },

  async batch(stage) {
    const { unmoor, request, who, atGate, ended, save } = stage;
    await placeWeb(stage);
    const { id } = await unmoor.unjoin({ ...request, clusters: ['member1', 'member2'], approve: ['plan'] });
    await atGate(id, 'outage');
    await save('batch-at-outage-gate', id);
    await unmoor.reject(id, who);
    await ended(id);
    await save('batch-rejected', id);
  },

  async 'dead-batch'(stage) {
    const { unmoor, request, ended, save } = stage;
    const clusters = ['gone1', 'gone2'];
    for (const name of clusters) await createDead(stage, name);
    const { id } = await unmoor.unjoin({ ...request, clusters, deadAfterMs: 0, approve: ['plan', 'abandon'] });
    await ended(id);
    await save('batch-completed', id);
    await save('unjoin-in-batch-completed', (await unmoor.status(id)).items[0].id);
  },

  async delete(stage) {
    const { unmoor, request, who, atGate, ended, save } = stage;
    await createFamily(stage, 'plain');
    const input = { ...request, object: 'cm/plain', namespace: 'default', approve: ['plan'] };
    const { id } = await unmoor.delete({ ...input, requireApproval: ['final'] });
    await atGate(id, 'final');
    await save('delete-at-final-gate', id);
    await unmoor.cancel(id, who);
    await ended(id);
    await save('delete-cancelled', id);
    await ended((await unmoor.delete(input)).id);
    await save('delete-unguarded-completed', id);
  },

  async rules(stage) {
    const { unmoor, request, ended, save } = stage;
    for (const name of ['one', 'other']) await createFamily(stage, name);
    const rules = [{ kind: 'ConfigMap', ownedBy: [{ kind: 'ConfigMap', label: 'example.com/part-of' }] }];
    const input = { ...request, objects: ['cm/one', 'cm/other'], namespace: 'default', rules, approve: ['plan'] };
    const { id } = await unmoor.delete(input);
    await ended(id);
    await save('delete-several-with-rules', id);
  },

  async guard(stage) {
    const { unmoor, sandbox, request, eventually, atGate, who, ended, save } = stage;
    const { api } = sandbox.hub;
    const parent = await createFamily(stage, 'parent', { finalizers: [HOLD] });
    const scope = { ...request, type: 'cm/parent', namespace: 'default' };
    const guard = await unmoor.guard({ ...scope, stuckAfterMs: 0 });
    await save('guard-watching', guard.id);
    await api.delete({ ...parent, ...parent.metadata }, { uid: parent.metadata.uid });
    const { id } = await eventually('the cascade', async () =>
      (await unmoor.list()).find(({ kind, endedAt }) => kind === 'delete' && !endedAt),
    );
    await atGate(id, 'abandon');
    await save('delete-at-abandon-gate', id);
    await unmoor.approve(id, who);
    await ended(id);
    await save('delete-completed', id);
    await unmoor.unguard(scope);
    await save('guard-lifted', guard.id);
  },

  async drain(stage) {
    const { unmoor, sandbox, request, who, when, ended, save } = stage;
    if (!unmoor.drain) return;
    await placeWeb(stage);
    await sandbox.setReadyDelay('member2', Infinity);
    const { id } = await unmoor.drain({ ...request, cluster: 'member1', approve: ['plan'] });
    await when(id, isEvicting);
    await unmoor.pause(id, who);
    await save('drain-paused', id);
    await sandbox.setReadyDelay('member2', undefined);
    await unmoor.unpause(id, who);
    await ended(id);
    await save('drain-completed', id);
    const uncordon = await unmoor.uncordon({ ...request, cluster: 'member1', restore: true, approve: ['plan'] });
    await ended(uncordon.id);
    await save('uncordon-restored', uncordon.id);
  },

  async 'there-and-back'(stage) {
    const { unmoor, sandbox, request, who, atGate, when, ended, save } = stage;
    if (!unmoor.drain) return;
    await placeWeb(stage);
    const input = { ...request, cluster: 'member1', approve: ['plan'] };
    await sandbox.setReadyDelay('member2', Infinity);
    const { id } = await unmoor.drain({ ...input, requireApproval: ['final'] });
    await when(id, isEvicting);
    await save('drain-mid-move', id);
    await sandbox.setReadyDelay('member2', undefined);
    await atGate(id, 'final');
    await save('drain-at-final-gate', id);
    await unmoor.approve(id, who);
    await ended(id);
    await save('drain-confirmed', id);
    await sandbox.setReadyDelay('member1', Infinity);
    const uncordon = await unmoor.uncordon({ ...input, restore: true });
    await when(uncordon.id, isEvicting);
    await save('uncordon-mid-restore', uncordon.id);
    await unmoor.cancel(uncordon.id, who);
    await ended(uncordon.id);
    await save('uncordon-cancelled', uncordon.id);
    await sandbox.setReadyDelay('member1', undefined);
    await ended((await unmoor.uncordon({ ...input, restore: true })).id);
  },

  async roll(stage) {
    const { unmoor, config, who, atGate, when, ended, save, withHooks } = stage;
    await placeWeb(stage);
    const input = { config, ...who, clusters: ['member1', 'member2'], approve: ['plan'] };
    const hook = (at, command) => ({ name: command, at, run: [command] });
    await withHooks([hook('before-release', 'true'), hook('drained', 'false'), hook('restored', 'true')], async () => {
      const { id } = await unmoor.roll({ ...input, approveAfter: 1 });
      await atGate(id, 'outage');
      await save('roll-with-a-failed-hook', id);
      await save('drain-with-a-hook-in-a-roll', (await unmoor.status(id)).items[0].id);
      await unmoor.override(id, { ...who, reason: 'to be recorded' });
      await unmoor.approve(id, who);
      await atGate(id, 'maintenance');
      await unmoor.skip(id, { ...who, cluster: 'member2' });
      await ended(id);
      await save('roll-completed', id);
      await save('uncordon-with-a-hook-in-a-roll', (await unmoor.status(id)).items[0].id);
    });
    await withHooks(
      [{ name: 'slow', at: 'drained', run: ['sh', '-c', 'grep -q \'"undo":true\' || sleep 600'] }],
      async () => {
        const { id } = await unmoor.roll(input);
        await when(id, ({ receipt }) => receipt.hooks.length > 0);
        await unmoor.cancel(id, who);
        await ended(id);
        await save('roll-cancelled-in-a-hook', id);
      },
    );
  },

  async replace({ unmoor, sandbox, make, request, who, eventually, atGate, when, ended, save, rejoin }) {
    const pinned = make.deployment('default', 'pinned');
    const policy = make.propagationPolicy('default', 'pinned', [pinned], { placement: make.divided('member1') });
    for (const object of [policy, pinned]) await sandbox.hub.api.create(object);
    const copy = () => sandbox.members[0].api.get({ ...pinned, ...pinned.metadata });
    await eventually('it to run', async () => (await copy())?.status?.readyReplicas === 2);
    const input = { ...request, cluster: 'member1', successor: 'member2', approve: ['plan'] };
    const { id } = await unmoor.replace({ ...input, soakMs: 3_600_000 });
    await when(id, ({ steps }) => steps[3].state === 'running');
    await save('replace-soaking', id);
    await unmoor.cancel(id, who);
    await ended(id);
    await save('replace-cancelled', id);
    await unmoor.replace({ ...input, requireApproval: ['final'] });
    await atGate(id, 'final');
    await unmoor.approve(id, who);
    await ended(id);
    await save('replace-completed', id);

    await rejoin(sandbox.members[0]);
    // A divided workload would stay in member2, so the next story makes its own anew.
    for (const it of await sandbox.hub.api.list(pinned, { namespace: 'default' }))
      await sandbox.hub.api.delete({ ...it, ...it.metadata }, { uid: it.metadata.uid });
    for (const it of await sandbox.hub.api.list(policy, { namespace: 'default' }))
      await sandbox.hub.api.delete({ ...it, ...it.metadata }, { uid: it.metadata.uid });
    await eventually(
      'them to go',
      async () => (await sandbox.members[1].api.list(pinned, { namespace: 'default' })).length === 0,
    );
  },

  async unjoin(stage) {
    const { unmoor, temporal, request, who, eventually, atGate, ended, save } = stage;
    await placeWeb(stage);
    const { id } = await unmoor.unjoin({ ...request, cluster: 'member1', requireApproval: ['final'] });
    await atGate(id, 'plan');
    // Enough signals make it continue as new. Only the second run is kept.
    const handle = temporal.workflow.getHandle(id);
    const { runId } = await handle.describe();
    await eventually('a new run', async () => {
      for (let sent = 0; sent < 100; sent++)
        await temporal.workflow
          .getHandle(id, runId)
          .signal('unknown')
          .catch(() => {});
      await unmoor.resume(id, who);
      return (await handle.describe()).runId !== runId;
    });
    for (const gate of ['plan', 'final']) {
      await atGate(id, gate);
      await unmoor.approve(id, who);
    }
    await ended(id);
    await save('unjoin-continued-and-completed', id);
  },

  async 'rejected-sweep'(stage) {
    const { unmoor, sandbox, config, who, eventually, atGate, ended, save } = stage;
    const { metadata } = await createDead(stage, 'spared', { env: 'test' });
    const sweep = { config, selector: 'env=test', minAgeMs: 0, deadAfterMs: 0, ...who };
    await eventually('it to be dead', async () => (await unmoor.findOrphans(sweep)).orphans.length > 0);
    const { id } = await unmoor.sweep(sweep);
    await atGate(id, 'plan');
    await unmoor.reject(id, who);
    await ended(id);
    await save('sweep-rejected', id);
    // With most clusters dead, the next sweep would take no approval in advance.
    const spared = { ...CLUSTER, name: 'spared' };
    await sandbox.hub.api.delete(spared, { uid: metadata.uid });
    await eventually('it to go', async () => !(await sandbox.hub.api.get(spared)));
  },

  async sweep(stage) {
    const { unmoor, temporal, config, who, eventually, atGate, ended, save } = stage;
    await createDead(stage, 'dead', { env: 'dev' });
    const sweep = { config, selector: 'env=dev', minAgeMs: 0, deadAfterMs: 0, ...who };
    await eventually('it to be dead', async () => (await unmoor.findOrphans(sweep)).orphans.length > 0);
    await unmoor.schedules.create({ ...sweep, name: 'nightly', cron: '0 0 29 2 *', delete: true });
    await temporal.schedule.getHandle('unmoor-sweep-nightly').trigger();
    const turn = await lastOf(stage, 'scheduledSweep');
    await save('scheduled-sweep-completed', turn);
    const id = await temporal.workflow.getHandle(turn).result();
    await atGate(id, 'plan');
    await save('sweep-at-plan-gate', id);
    await unmoor.resume(id, { ...who, approve: ['plan', 'abandon'] });
    await ended(id);
    await save('sweep-completed', id);
    await save('epilogue-completed', await lastOf(stage, 'epilogue'));
  },

  async dead({ unmoor, sandbox, config, who, atGate, ended, save }) {
    await sandbox.kill('member2');
    const { id } = await unmoor.unjoin({ config, ...who, cluster: 'member2', approve: ['plan'], deadAfterMs: 0 });
    await atGate(id, 'abandon');
    await unmoor.resume(id, { ...who, approve: ['abandon'] });
    await ended(id);
    await save('unjoin-dead-completed', id);
    await sandbox.revive('member2');
    const verification = await unmoor.verify(id, {
      ...who,
      memberKubeconfig: sandbox.members[1].kubeconfig,
      delete: true,
    });
    await atGate(verification.id, 'plan');
    await unmoor.approve(verification.id, who);
    await ended(verification.id);
    await save('verify-completed', verification.id);
  },
};
