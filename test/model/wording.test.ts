import { readdirSync, readFileSync } from 'node:fs';
import { FLAGS } from '../../client/verbs/fields.js';
import { VERBS } from '../../client/verbs/index.js';
import { worded } from '../../client/worded.js';
import { Refusal } from '../../model/refusal.js';
import { askingWhy, deleting, kubectl, remedyOf, shellLine, unmoor } from '../../model/remedy.js';
import { type Audience, FIELDS, resultFor, sentenceFor } from '../../model/wording.js';

const cli: Audience = { wording: 'cli' };
const library: Audience = { wording: 'library' };
const http: Audience = { wording: 'http', remote: true };
const web = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web' };

test.each([
  [cli, 'Repeat the command with --member-kubeconfig.', 'Repeat the command with --member-kubeconfig.'],
  [library, 'Repeat the command with --member-kubeconfig.', 'Repeat the call with `memberKubeconfig`.'],
  [
    http,
    'Repeat the command with --member-kubeconfig.',
    "Repeat the request with a kubeconfig for the member in the server's config.",
  ],
  [
    { ...cli, remote: true },
    'Pass --take-over or --member-kubeconfig',
    "Pass --take-over or a kubeconfig for the member in the server's config",
  ],
  [http, 'Use --keep or --keep-workloads after --dead-after', 'Use `keep` or `keepWorkloads` after `deadAfterMs`'],
  [library, 'take it out with unmoor unjoin', 'take it out with unjoin()'],
  [http, 'take it out with unmoor unjoin', 'take it out with POST /v1/teardowns {"kind":"unjoin"}'],
  [http, 'no context "a --config". Check --config', `no context "a --config". Check the server's config`],
  [http, 'unmoor deletes shop/a--keep with --cascade=orphan', 'unmoor deletes shop/a--keep with --cascade=orphan'],
])('%j reads %j in its own terms', (audience, stored, read) => expect(sentenceFor(audience, stored)).toBe(read));

test.each([
  [unmoor('unpause', 'id'), 'unpause("id")', 'POST /v1/teardowns/id/unpause'],
  [unmoor('unjoin', 'edge'), 'unjoin({"cluster":"edge"})', 'POST /v1/teardowns {"kind":"unjoin","cluster":"edge"}'],
  [
    askingWhy(web),
    'why({"object":"deployment.apps/web","namespace":"shop"})',
    'POST /v1/why {"object":"deployment.apps/web","namespace":"shop"}',
  ],
  [
    deleting({ ...web, namespace: undefined }, '--take-over'),
    'delete({"object":"deployment.apps/web","takeOver":true})',
    'POST /v1/teardowns {"kind":"delete","object":"deployment.apps/web","takeOver":true}',
  ],
  [
    deleting(web, '--dry-run', '--full'),
    'planDelete({"object":"deployment.apps/web","namespace":"shop"}, {"full":true})',
    'POST /v1/teardowns?full=true {"kind":"delete","object":"deployment.apps/web","namespace":"shop","dryRun":true}',
  ],
  [askingWhy({ ...web, cluster: 'edge' }), 'in edge, kubectl describe deployment.apps/web -n shop', undefined],
  [unmoor('delete', 'cm/a', '--kubeconfig', 'b', '-n', 'c'), 'unmoor delete cm/a --kubeconfig b -n c', undefined],
  [kubectl('delete', web, '--context', 'a'), 'kubectl delete deployment.apps/web -n shop --context a', undefined],
])('the command %j becomes a call and a request', (command, call, request = call) => {
  expect([cli, library, http].map((it) => resultFor(it, remedyOf('Do', command)))).toEqual(
    [shellLine(command), call, request].map((line) => ({ remedy: `Do: ${line}`, command })),
  );
});

test('advice is reworded, and neither a receipt nor the words of a person or a cluster', () => {
  const teardown = (flag: string) => ({
    reason: '--keep',
    plan: { risks: [{ reason: 'MemberNotVisible', message: flag }], keep: [{ reason: '--keep' }] },
    gate: { objects: [{ reason: 'StopFirst', message: flag }] },
    blockers: ['WriteRefused', 'Paused'].map((reason) => ({ reason, message: 'run snap --keep', remedy: flag })),
    failure: { code: 'Claimed', message: flag },
    calledOff: null,
    brake: flag,
    orphans: [{ keptBecause: flag }],
    receipt: { warnings: [{ message: '--keep' }] },
  });
  expect(resultFor(http, { items: [teardown('--keep')] })).toEqual({ items: [teardown('`keep`')] });
});

test("a client's results, updates and refusals are reworded", async () => {
  const client = worded(
    {
      status: async () => ({ brake: '--max-deletes' }),
      start: () => Promise.reject(new Refusal('Claimed', 'Pass --take-over.')),
      async *watch() {
        yield { teardown: await this.status() };
      },
    },
    library,
  );
  expect(await client.status()).toEqual({ brake: '`maxDeletes`' });
  expect((await client.watch().next()).value).toEqual({ teardown: { brake: '`maxDeletes`' } });
  await expect(client.start()).rejects.toMatchObject({ code: 'Claimed', message: 'Pass `takeOver`.' });
});

test("each of a verb's flags that a sentence names has its field", () => {
  const fields = Object.values(VERBS).flatMap(({ body, local }) => Object.entries({ ...body.shape, ...local }));
  const source = ['model', 'io', 'kube', 'config', 'history', 'reconcile', 'hubs', 'activities', 'client']
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`))
    .filter((file) => file.endsWith('.ts') && !/^client\/(cli|verbs|doctor|api\/serve)|^model\/reasons/.test(file))
    .flatMap((file) => readFileSync(file, 'utf8').split('\n'))
    .filter((line) => !/^\s*(\/[/*]|\*)/.test(line))
    .join('\n');
  for (const [key, field] of fields) {
    const flag = /--[\w-]+/.exec(FLAGS.get(field)?.[0][0] ?? '')?.[0];
    // With a space before it, as a word of a command has a quote. Temporal's CLI has --namespace too.
    if (flag && flag !== '--namespace' && (flag in FIELDS || new RegExp(` ${flag}(?![\\w-])`).test(source)))
      expect([flag, FIELDS[flag]]).toEqual([flag, key]);
  }
});
