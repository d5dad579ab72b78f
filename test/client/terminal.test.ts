import { execFileSync } from 'node:child_process';
import { ProgressView } from '../../client/cli/progress.js';
import { Terminal } from '../../client/cli/terminal.js';
import { shellWord } from '../../model/shell.js';
import { printable } from '../../model/text.js';

function written(stream: NodeJS.WriteStream, act: () => void): string {
  const { write } = stream;
  let text = '';
  stream.write = (chunk) => Boolean((text += chunk));
  try {
    act();
  } finally {
    stream.write = write;
  }
  return text;
}

test.each([
  ...['0000', '0007', '0008', '000a', '000d', '001b', '007f', '0085', '009b', '2028', '2029'],
  // Unicode's Bidi_Control characters.
  ...['061c', '200e', '200f', '202a', '202b', '202c', '202d', '202e', '2066', '2067', '2068', '2069'],
])('U+%s is shown as text', (code) => {
  const character = String.fromCharCode(Number.parseInt(code, 16));
  expect(printable(`a${character}b${character}`)).toBe(`a\\u${code}b\\u${code}`);
});

test('ordinary text is left alone', () => expect(printable('Größe 集群 שלום ✓ 🚀')).toBe('Größe 集群 שלום ✓ 🚀'));

const MESSAGE = 'ok\u001b[2J\nApproved\u009b\u202e';

test('a message from a cluster stays on its line, in results and in notes', () => {
  const terminal = new Terminal(false);
  const line = 'ok\\u001b[2J\\u000aApproved\\u009b\\u202e\n';
  expect(written(process.stdout, () => terminal.result({}, [MESSAGE]))).toBe(line);
  expect(written(process.stderr, () => terminal.note(MESSAGE))).toBe(line);
});

test('JSON output is printable, and parses to the very same text', () => {
  const output = written(process.stdout, () => new Terminal(true).result({ message: MESSAGE }, ['unused']));
  expect(output).toMatch(/^[ -~\n]+$/);
  expect(JSON.parse(output)).toEqual({ message: MESSAGE });
});

test.each(['', 'a b', "it's", '"a"', '$HOME', '`echo a`', '~', '*', 'a;b', 'a\\', '#a', '{a,b}', 'a\n'])(
  'a shell reads shellWord(%j) back as one word',
  (word) =>
    expect(execFileSync('sh', ['-c', `printf '<%s>' ${shellWord(word)} end`]).toString()).toBe(`<${word}><end>`),
);

test('a plain path is not quoted', () => expect(shellWord('/var/lib/un-moor_1.0')).toBe('/var/lib/un-moor_1.0'));

test('in a log, a wait is printed again only when its causes change', () => {
  const lines: string[] = [];
  const terminal = Object.create(new Terminal(false), {
    canRedraw: { value: false },
    note: { value: (...noted: string[]) => lines.push(...noted) },
  });
  const view = new ProgressView(terminal, false);
  const blocker = (name: string, message: string) => ({
    object: { apiVersion: 'v1', kind: 'Pod', namespace: 'shop', name },
    reason: 'FinalizerPending',
    message,
    remedy: 'Check its controller.',
    since: '2026-01-01T00:00:00Z',
  });
  const show = (...blockers: object[]) =>
    view.show({ steps: [], blockers, counts: { blockers: blockers.length } } as any);
  const times = (message: string) => lines.filter((line) => line.includes(message)).length;

  show(blocker('a', 'held by x'));
  show(blocker('a', 'held by x'));
  show(blocker('a', 'held by x'), blocker('b', 'held by x'));
  expect([times('held by x'), times('held by y')]).toEqual([1, 0]);
  show(blocker('a', 'held by y'));
  expect([times('held by x'), times('held by y')]).toEqual([1, 1]);
});
