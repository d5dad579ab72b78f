import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ServedHubs } from '../../../client/api/hubs.js';

const folder = mkdtempSync(path.join(tmpdir(), 'unmoor-hubs-'));
afterAll(() => rmSync(folder, { recursive: true }));

function write(name: string, content: object) {
  writeFileSync(path.join(folder, name), JSON.stringify(content));
  return path.join(folder, name);
}
/** Never connected to. */
const kubeconfig = write('kubeconfig', {
  'current-context': 'a',
  contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
  clusters: [{ name: 'a', cluster: { server: 'https://hub.invalid' } }],
  users: [{ name: 'a', user: { token: 'a' } }],
});
function serve(protects: Record<string, string[]>, more = {}) {
  const entries = Object.entries(protects).map(([name, protect]) => [name, { kubeconfig, protect, ...more[name] }]);
  const config = write('unmoor.yaml', { hubs: Object.fromEntries(entries) });
  return new ServedHubs(
    Object.keys(protects).map((hub) => ({ config, hub })),
    config,
  );
}

test('another name for a cluster is no way around protect', () => {
  const hubs = serve({ alias: [], prod: ['env=prod'], twin: ['env=prod'], other: [] });
  expect(() => hubs.find('alias')).toThrow('has not answered yet');
  for (const name of ['alias', 'prod', 'twin']) hubs.identify({ name, id: 'one' });
  hubs.identify({ name: 'other', id: 'two' });

  for (const use of [() => hubs.find('alias'), () => hubs.ifNamed('alias')])
    expect(use).toThrow('alias is the same cluster as prod, but does not protect env=prod');
  for (const name of ['prod', 'twin', 'other']) expect(hubs.find(name).name).toBe(name);
  expect(hubs.nameOf({ name: 'alias', id: 'one' })).toBe('prod');
});

test('nor around a freeze', () => {
  const proceed = { freezes: [{ from: '2030-01-01', to: '2030-01-02', zone: 'UTC' }] };
  const hubs = serve({ alias: [], prod: [] }, { prod: { proceed } });
  for (const name of ['alias', 'prod']) hubs.identify({ name, id: 'one' });
  expect(() => hubs.find('alias')).toThrow('alias is the same cluster as prod, but does not have its proceed');
  expect(hubs.find('prod').name).toBe('prod');
});

test('a hub that has left the config is unknown, and the answer has no path', () => {
  const hubs = serve({ old: [], prod: [] });
  serve({ prod: [] });
  expect(() => hubs.find('old')).toThrow(/^No such hub\. The hubs: prod\.$/);
});
