import { Arena, WORKLOADS_NAMESPACE } from '../../bench/arena.js';
import { contend } from '../../bench/contenders.js';
import { MOST_OBJECTS } from '../../model/size.js';
import { WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { BINDING_ID } from '../../sandbox/stand-ins/karmada/marks.js';
import { runCli } from '../support/cli.js';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';

const BINDINGS = 120;
let arena: Arena;
let stateDir: string;

beforeAll(async () => {
  stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-test-'));
  arena = await Arena.inSandbox('lean');
  await arena.prepare(BINDINGS);
});
afterAll(async () => {
  await arena?.close();
  await rm(stateDir, { recursive: true, force: true });
});

test('a member with one object too many is refused before any change', async () => {
  const { api, kubeconfig } = arena.hub;
  const namespace = 'karmada-es-member1';
  const placed = (await api.list(WORK, { namespace })).length;
  const manifests = Array.from({ length: MOST_OBJECTS.member + 1 - placed }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: WORKLOADS_NAMESPACE, name: `c${index}` },
  }));
  const work = { ...WORK, namespace, name: 'large' };
  const { metadata } = await api.create({
    ...WORK,
    metadata: { namespace, name: work.name, labels: { [BINDING_ID]: 'large' } },
    spec: { workload: { manifests } },
  });

  const { code, json } = await runCli(['unjoin', 'member1', '--yes', '--kubeconfig', kubeconfig, '-o', 'json'], {
    UNMOOR_STATE_DIR: stateDir,
  });
  await api.delete(work, { uid: metadata.uid });

  expect([code, json.error.code]).toEqual([2, 'TooLarge']);
  expect(json.error.message).toMatch(/^member1 involves 15,001 objects, and one teardown takes 15,000\./);
});

test('an unjoin makes two writes for each binding, and reads none singly', async () => {
  // It fails by itself if the receipt lacks a workload, or the member keeps one.
  const { hubWrites, singleReads } = await contend(arena, 'unmoor', { wave: '50' });

  expect(hubWrites).toBeGreaterThanOrEqual(2 * BINDINGS);
  expect(hubWrites).toBeLessThanOrEqual(2.2 * BINDINGS);
  expect(singleReads).toBe(0);
});
