import { hideFromLog } from '../../io/secrets.js';
import { logEvent, startServiceLog } from '../../worker/log.js';

function logged(format: 'text' | 'json', log: () => void) {
  const lines: string[] = [];
  startServiceLog(format, (line) => lines.push(line));
  log();
  return lines;
}

test('a record is one line, with the level that it was given', () => {
  const lines = logged('json', () => {
    logEvent('info', 'Ready.');
    logEvent('warn', 'Warning: a\n"b"');
    logEvent('error', 'unmoor: no');
  });
  expect(lines.join('')).not.toContain('\n');
  expect(lines.map((line) => JSON.parse(line))).toMatchObject([
    { level: 'info', time: expect.stringMatching(/Z$/) },
    { level: 'warn', message: 'Warning: a\n"b"' },
    { level: 'error' },
  ]);
  expect(logged('text', () => logEvent('info', 'Sent', { object: 'a b', error: undefined }))).toEqual([
    expect.stringMatching(/^\S+ INFO Sent object="a b"$/),
  ]);
});

test.each([
  'the key s3cret-known is wrong',
  'bad header Bearer s3cret.abc',
  'token eyJhbGciOiJ9.s3cret.sig expired',
  'GET https://me:s3cret@proxy.example failed',
  '-----BEGIN EC PRIVATE KEY-----\ns3cret\n-----END EC PRIVATE KEY-----',
])('hides the secret in %j', (text) => {
  hideFromLog('s3cret-known');
  const [line] = logged('json', () => logEvent('warn', text, { error: text }));
  expect(line).toContain('[hidden]');
  expect(line).not.toContain('s3cret');
});
