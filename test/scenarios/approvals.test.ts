import { execFile } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { findProgram } from '../../worker/programs/index.js';
import { Deleter, ownedBy } from '../support/cascade.js';
import { runWarmCli } from '../support/cli.js';
import { startEndpoint } from '../support/endpoint.js';
import { Unmoor } from '../support/library.js';
import { deadCluster, findOrphans } from '../support/orphans.js';
import { eventually, names, Scenario } from '../support/scenario.js';

const s = new Scenario();
const d = new Deleter(s, 'member2');
const PROD = { labels: { env: 'prod' } };

/** Options that name the cluster as the only hub of a config. */
async function configured(cluster: { kubeconfig: string }, hub: object, rest: object = {}) {
  const content = JSON.stringify({ hubs: { prod: { kubeconfig: cluster.kubeconfig, ...hub } }, ...rest });
  return { config: await d.file('unmoor.yaml', content), kubeconfig: undefined };
}

async function temporal(...args: string[]) {
  const { address, namespace } = await s.unmoor.location();
  const options = ['--address', address, '--namespace', namespace];
  await promisify(execFile)(await findProgram('temporal'), ['workflow', ...args, ...options]);
}

/** A receiver that keeps what it accepts. */
async function receiver() {
  const hook = { status: 200, accepted: [] as { body: string; signature: unknown }[] };
  const endpoint = await startEndpoint(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (hook.status === 200) hook.accepted.push({ body, signature: request.headers['x-unmoor-signature'] });
    response.writeHead(hook.status).end();
  });
  s.afterTest(endpoint.stop);
  const notices = () => hook.accepted.map(({ body }) => JSON.parse(body));
  const notice = (event: string) => eventually(`the ${event} notice`, () => notices().find((it) => it.event === event));
  return Object.assign(hook, { endpoint, notices, notice });
}

/** Every history on the server, with its payloads as text. */
async function histories() {
  let all = '';
  for await (const { history } of s.temporal.workflow.list().intoHistories()) {
    const text = (value) =>
      value instanceof Uint8Array || ArrayBuffer.isView(value)
        ? Buffer.from(value as Uint8Array).toString()
        : value && typeof value === 'object'
          ? Object.values(value).map(text).join(' ')
          : String(value);
    all += text(history);
  }
  return all;
}

test('a gate is answered with the temporal CLI, announced, and found on the receipt after the history is gone', async () => {
  const hook = await receiver();
  const folder = path.join(s.stateDir, 'receipts');
  const webhook = {
    urlFile: await d.file('hook.url', `\ufeff${hook.endpoint.url}/s3cret-path\r\n`),
    secretFile: await d.file('hook.secret', 's3cret-key\n'),
    blockedAfter: '1s',
  };
  const where = await configured(
    d.cluster,
    { webhook },
    { receipts: { folder: 'receipts' }, api: { publicUrl: 'https://unmoor.example' } },
  );
  // A file in the folder's place refuses the receipt, even to root.
  await writeFile(folder, '');
  const map = await d.map('old');
  const user = await d.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: s.ns, name: 'child', ...ownedBy(map) },
  });
  const free = await s.hold(d.cluster, user);
  const reason = '<!channel> `CHG-1`\n# done';
  const id = await d.start('configmap/old', { ...where, approve: [], reason, by: 'ann', authenticatedBy: 'API token' });
  const { digest } = (await s.atGate(id, 'plan')).gate;
  const opened = await hook.notice('gate');
  expect(opened.text).toContain(`unmoor approve ${id} --digest ${digest}`);
  const url = `https://unmoor.example/runs/${id}/gate`;
  expect([opened.url, opened.text.split('\n').at(-1)]).toEqual([url, `<${url}>`]);
  expect(opened.text).toContain('Asked by ann: &lt;!channel&gt; `CHG-1`\\u000a# done');

  const signal = (...input: string[]) => temporal('signal', '-w', id, '--name', 'approve', ...input);
  const answer = (fields: object) => ['--input', JSON.stringify({ gate: 'plan', digest, by: 'bob', ...fields })];
  const handle = s.temporal.workflow.getHandle(id);
  await handle.signal('approve', { gate: 'plan', digest: 'stale', by: 'bob' });
  await handle.signal('reject', { gate: 'final', digest, by: 'bob' });
  await handle.signal('approve', { gate: 'plan', digest });
  await signal('--input', 'yes please', '--input-meta', 'encoding=text/plain');
  const unmoved = await s.when(id, 'four ignored signals', (it) => it.ignoredSignals.length === 4);
  expect(unmoved).toMatchObject({ gate: { digest }, cancel: null, receipt: { approvals: [] } });
  expect(unmoved.ignoredSignals.map(({ why }) => why)).toEqual([
    `the plan gate's digest is now ${digest}`,
    'the open gate is plan, not final',
    'malformed: by',
    'malformed: expected an object',
  ]);
  await signal(...answer({ code: (await s.unmoor.handSignals(id)).answer.code }));
  await handle.signal('approve', { gate: 'plan', digest, by: 'cy' });
  expect((await hook.notice('blocked')).teardown.blockers.map(({ object }) => object.name)).toContain('child');

  // Neither the receiver nor the folder holds the teardown up, and both get their due later.
  hook.status = 503;
  await free();
  await handle.result();
  const epilogue = s.temporal.workflow.getHandle(`epilogue-${id}-${(await handle.describe()).runId}`);
  await eventually('both to have failed', async () => {
    const pending = (await epilogue.describe()).raw.pendingActivities;
    return pending.filter(({ lastFailure }) => lastFailure).length === 2;
  });
  hook.status = 200;
  await rm(folder);
  await epilogue.result();
  expect(hook.notices().map(({ event }) => event)).toEqual(['gate', 'blocked', 'ended']);
  for (const { body, signature } of hook.accepted)
    expect(signature).toBe(`sha256=${createHmac('sha256', 's3cret-key').update(body).digest('hex')}`);
  await eventually('the epilogue to be listed', async () => (await histories()).includes('answered 503'));
  const recorded = await histories();
  for (const secret of ['s3cret', hook.endpoint.url, s.stateDir, process.cwd()]) expect(recorded).not.toContain(secret);

  const [live, events] = [await s.unmoor.status(id), await s.unmoor.history(id)];
  expect(live).toMatchObject({ state: 'completed', requestedBy: 'ann', authenticatedBy: 'API token' });
  expect(live.receipt.approvals).toMatchObject([{ gate: 'plan', by: 'bob', authenticatedBy: 'Temporal signal' }]);
  expect(live.ignoredSignals.at(-1).why).toBe('no gate is open');
  const [file, ...others] = await readdir(folder);
  expect(others).toEqual([]);
  expect(JSON.parse(await readFile(path.join(folder, file), 'utf8'))).toMatchObject({ ...live, events });

  // Half a year later: another machine, whose Temporal never knew it.
  const stateDir = path.join(s.stateDir, 'later');
  await mkdir(stateDir);
  const later = new Unmoor({ stateDir, config: where.config });
  s.afterTest(() => later.close());
  expect(await later.status(id)).toEqual({ ...live, exportedAt: expect.any(String) });
  expect(await later.history(id)).toEqual(events);
  await expect(later.status(id.slice(0, -1))).rejects.toMatchObject({ code: 'UnknownTeardown' });
  const { stdout } = await runWarmCli([
    'status',
    id,
    '-o',
    'markdown',
    '--config',
    where.config,
    '--state-dir',
    stateDir,
  ]);
  expect(stdout).toContain('- **plan:** `bob` (`Temporal signal`)');
  expect(stdout).toContain('`ann` (`API token`): `` <!channel> `CHG-1`\\u000a# done ``');
  expect(stdout).toContain(`### Deleted (2)\n\n- \`ConfigMap ${s.ns}/child\``);
});

test('an expired gate rejects, and a teardown leaves a receipt however it ends', async () => {
  const receipts = { folder: 'endings' };
  const stored = (count: number) =>
    eventually(`${count} receipts`, async () => {
      const folder = path.join(s.stateDir, receipts.folder);
      const files = (await readdir(folder).catch(() => [])).filter((name) => name.endsWith('.json')).sort();
      return files.length === count && JSON.parse(await readFile(path.join(folder, files.at(-1)), 'utf8'));
    });
  const map = await d.map('kept');
  const hurried = await configured(d.cluster, { approvals: { expireAfter: '1s' } }, { receipts });
  const id = await d.start('configmap/kept', { ...hurried, approve: [] });
  expect(await stored(1)).toMatchObject({ state: 'cancelled', cancel: { expired: true, rejectedGate: 'plan' } });
  await expect(s.unmoor.approve(id)).rejects.toThrow('the plan gate has expired');

  const patient = await configured(d.cluster, { approvals: { expireAfter: '30d' } }, { receipts });
  await d.start('configmap/kept', { ...patient, approve: [] });
  expect(Date.parse((await s.atGate(id, 'plan')).gate.expiresAt)).toBeGreaterThan(Date.now() + 29 * 86_400_000);
  await s.unmoor.cancel(id, { by: 'cy', authenticatedBy: 'TokenReview', reason: 'not today' });
  expect((await stored(2)).cancel).toMatchObject({ by: 'cy', authenticatedBy: 'TokenReview', reason: 'not today' });

  await d.start('configmap/kept', { ...patient, approve: [] });
  await s.atGate(id, 'plan');
  const { runId } = await s.temporal.workflow.getHandle(id).describe();
  await eventually('its epilogue', () => s.temporal.workflow.getHandle(`epilogue-${id}-${runId}`).describe());
  await s.terminate(id);
  expect(await stored(3)).toMatchObject({ state: 'failed', failure: { code: 'Interrupted' } });
  expect(await d.has(map)).toBe(true);
});

test('a protected object is deleted only by name, with a reason and the final gate answered then', async () => {
  const where = await configured(d.cluster, { protect: ['env in (prod, live)'] });
  const [vault, late] = [await d.map('vault', PROD), await d.map('late')];
  await expect(d.start('configmap/vault', where)).rejects.toThrow('say why, with `reason`');
  await expect(d.start(`namespace/${s.ns}`, { ...where, namespace: undefined, reason: 'tidy' })).rejects.toThrow(
    `ConfigMap ${s.ns}/vault: it is protected by env in (prod, live), and is taken only by name`,
  );

  const input = { ...where, reason: 'CHG-2', approve: ['plan' as const, 'final' as const] };
  const id = await d.start('configmap/vault', input);
  await s.atGate(id, 'final');
  await d.start('configmap/vault', input);
  const waiting = await s.when(id, 'both advance approvals ignored', (it) => it.ignoredSignals.length === 2);
  expect(waiting).toMatchObject({ protected: true, gate: { name: 'final' }, pastPointOfNoReturn: false });
  await s.unmoor.approve(id);
  expect((await s.ended(id)).receipt.approvals.at(-1)).toMatchObject({
    gate: 'final',
    inAdvance: false,
    authenticatedBy: 'local user',
  });
  expect(await d.has(vault)).toBe(false);

  // The worker checks for itself: this one is labelled after the request.
  const lateId = await d.start('configmap/late', { ...where, approve: [] });
  await s.atGate(lateId, 'plan');
  await s.patch(d.cluster, late, { metadata: PROD });
  await s.unmoor.resume(lateId, { approve: ['plan'] });
  expect(await s.ended(lateId)).toMatchObject({ state: 'cancelled', calledOff: { code: 'Protected' } });
  expect(await d.has(late)).toBe(true);
});

test('a protected cluster is left out by a selector, and waits at the plan and final gates in a batch by name', async () => {
  const where = await configured(s.hub, { protect: ['env=prod'] });
  const label = (env: string | null) =>
    s.hub.api.patch({ ...CLUSTER, name: 'member1' }, { metadata: { labels: { env } } });
  await label('prod');
  s.afterTest(() => label(null));
  await expect(s.unjoin(where)).rejects.toMatchObject({ code: 'Protected' });
  const input = { ...where, cluster: undefined, reason: 'CHG-3', approve: ['plan' as const, 'final' as const] };
  const bySelector = await s.unmoor.unjoin({ ...input, selector: 'env=prod' });
  expect(bySelector).toMatchObject({ items: [], receipt: { kept: [{ name: 'member1' }] } });

  const signer = { by: 'ann', authenticatedBy: 'API token' };
  const id = await s.unjoin({ ...input, ...signer, clusters: ['member1', 'no-such'], ignoreNotFound: true });
  await s.atGate(id, 'plan');
  await s.unmoor.approve(id, signer);
  expect(names((await s.atGate(id, 'final')).gate.objects)).toEqual(['Cluster/member1']);
  const [item] = (await s.unmoor.status(id)).items;
  expect(item).toMatchObject({ protected: true, pastPointOfNoReturn: false });
  expect(item.receipt.approvals).toMatchObject([{ gate: 'plan', ...signer }]);
  await s.unmoor.reject(id);
  expect((await s.ended(id)).state).toBe('cancelled');
  expect((await s.cluster()).metadata.deletionTimestamp).toBeUndefined();
});

test('a sweep keeps a dead cluster that is protected, whatever selects or approves it', async () => {
  const standing = [{ selector: 'env', deadFor: '0', owner: 'platform-team' }];
  const where = await configured(s.hub, { protect: ['env=prod'], approvals: { standing } });
  await s.create(deadCluster(`${s.ns}-dev`, { env: 'dev' }), deadCluster(`${s.ns}-prod`, { env: 'prod' }));
  const [dev, prod] = await eventually('both to be dead', async () => {
    const { orphans } = await findOrphans(s, { ...where, selector: 'env', deadAfterMs: 0 });
    return orphans.length === 2 && orphans;
  });
  expect(dev).toMatchObject({ action: 'unjoin', standing: { owner: 'platform-team' } });
  expect([prod.action, prod.standing, prod.keptBecause]).toEqual([
    'none',
    undefined,
    expect.stringContaining('protected'),
  ]);
});
