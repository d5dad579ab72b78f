import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Readable } from 'node:stream';
import { jest } from '@jest/globals';
import { readManifests } from '../../client/manifests.js';

const folder = mkdtempSync(path.join(tmpdir(), 'unmoor-manifests-'));
afterAll(() => rmSync(folder, { recursive: true }));

function write(name: string, content: string | Buffer): string {
  const file = path.join(folder, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

const SECRET = 'hunter2';
const KIND = { apiVersion: 'v1', kind: 'Secret' };
const yaml = (name: string) =>
  `apiVersion: v1\nkind: Secret\nmetadata:\n  name: ${name}\nstringData:\n  key: ${SECRET}\n`;
const object = (name: string) => ({ ...KIND, metadata: { name }, stringData: { key: '}"{\\' } });
const json = (value: unknown) => JSON.stringify(value, null, '\t');
const both = `${yaml('a')}---\n${yaml('b')}`;
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');
const names = async (...given: Parameters<typeof readManifests>) =>
  (await readManifests(...given)).map(({ name }) => name);

test.each<[string, string | Buffer]>([
  ['several documents', both],
  ['comments and empty documents', `# top\n---\n---\n${yaml('a')}--- # next\n# Source: x\n---\n${yaml('b')}...\n---\n`],
  ['BOM and CRLF', `\ufeff${both.replaceAll('\n', '\r\n')}`],
  ['UTF-16LE', utf16(both)],
  ['UTF-16BE', utf16(both).swap16()],
  ['an object twice', `${both}---\n${yaml('a')}`],
  [
    'anchors',
    'kind: List\nitems:\n- &a {apiVersion: v1, kind: Secret, metadata: {name: a}}\n- <<: *a\n  metadata: {name: b}\n',
  ],
  ['a List in a List', json({ kind: 'List', items: [object('a'), { kind: 'List', items: [object('b')] }] })],
  ['a typed list', json({ ...KIND, kind: 'SecretList', items: [{ metadata: { name: 'a' } }, object('b')] })],
  ['concatenated JSON', `${json(object('a'))}${json(object('b'))}\n`],
  ['concatenated JSON in UTF-16', utf16(`${json(object('a'))}\r\n${json(object('b'))}\r\n`)],
  ['JSON documents', `${JSON.stringify(object('a'))}\n---\n${JSON.stringify(object('b'))}`],
])('reads %s', async (_, content) => {
  expect(await readManifests([write('form.yaml', content)])).toStrictEqual([
    { ...KIND, name: 'a' },
    { ...KIND, name: 'b' },
  ]);
});

test('keeps a namespace and a UID only where they are given', async () => {
  const items = [
    { ...KIND, metadata: { name: 'a', namespace: 'shop', uid: 'u-1' } },
    { ...KIND, metadata: { name: 'a', namespace: '', uid: null } },
    { apiVersion: 'x.io/v1', kind: 'AllowList', metadata: { name: 'c' } },
  ];
  expect(await readManifests([write('fields.json', json({ kind: 'List', items }))])).toStrictEqual([
    { ...KIND, namespace: 'shop', name: 'a', uid: 'u-1' },
    { ...KIND, name: 'a' },
    { apiVersion: 'x.io/v1', kind: 'AllowList', name: 'c' },
  ]);
});

test('reads the manifests of a folder, and subfolders only when asked', async () => {
  const tree = path.dirname(write('tree/b.yml', yaml('b')));
  write('tree/a.json', json(object('a')));
  write('tree/README.md', '# not: a: manifest');
  write('tree/sub/c.yaml', yaml('c'));
  symlinkSync(path.dirname(write('outside/d.yaml', yaml('d'))), path.join(tree, 'link'));
  expect(await names([tree])).toEqual(['a', 'b']);
  expect(await names([tree], { recursive: true })).toEqual(['a', 'b', 'c']);
});

test('reads stdin beside a file', async () => {
  const stdin = jest.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from([Buffer.from(both)]) as any);
  expect(await names(['-', write('c.yaml', yaml('c'))]).finally(() => stdin.mockRestore())).toEqual(['a', 'b', 'c']);
});

test.each<[string, string, RegExp]>([
  ['no name', `${yaml('a')}---\n${yaml('')}`, /document 2: metadata\.name is missing/],
  ['a name that YAML reads as a number', yaml('007'), /document 1: metadata\.name must be text/],
  ['no kind', `apiVersion: v1\nmetadata: {name: ${SECRET}}`, /document 1: kind is missing/],
  ['plain text', SECRET, /document 1: it is not a Kubernetes object/],
  ['a bad item', json({ kind: 'List', items: [object('a'), SECRET] }), /document 1, item 2: it is not/],
  ['a forgotten separator', yaml('a') + yaml('b'), /line 7/],
  ['an open quote', `${yaml('a')}  other: "${SECRET}`, /line 7/],
  ['an unknown alias', `${yaml('a')}  other: *${SECRET}`, /alias/],
  ['JSON that is cut off', `${json(object('a'))}{"key": "${SECRET}"`, /line \d+/],
  ['only comments', `# ${SECRET}\n---\n`, /no objects/],
  ['an empty List', 'kind: List\nitems: []', /no objects/],
])('refuses %s, naming the file and quoting nothing', async (_, content, cause) => {
  const file = write('bad.yaml', content);
  const error = await readManifests([file]).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'Refusal', message: expect.stringMatching(cause) });
  expect(error.message).toContain(file);
  expect(error.message).not.toContain(SECRET);
});

test('refuses a missing file and a folder without manifests, even beside a good file', async () => {
  const good = write('good.yaml', yaml('a'));
  await expect(readManifests([good, path.join(folder, 'absent')])).rejects.toThrow(/Cannot read .*absent/);
  write('deep/sub/a.yaml', yaml('a'));
  await expect(readManifests([good, path.join(folder, 'deep')])).rejects.toThrow(/only with --recursive/);
});
