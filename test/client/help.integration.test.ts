import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { scratchFolders } from '../worker/support.js';

const newFolder = scratchFolders();

/** Runs the built CLI where only these packages are installed. */
function runWith(packages: string[], ...args: string[]) {
  const folder = newFolder();
  for (const part of ['package.json', 'dist']) cpSync(part, path.join(folder, part), { recursive: true });
  mkdirSync(path.join(folder, 'node_modules'));
  for (const name of packages) symlinkSync(path.resolve('node_modules', name), path.join(folder, 'node_modules', name));
  return execFileSync(process.execPath, [path.join(folder, 'dist/client/cli/main.js'), ...args], { encoding: 'utf8' });
}

test('--help loads no package but the parser', () => {
  expect(runWith(['commander'], '--help')).toContain('take clusters out of their hub');
});

test.each(['unjoin --help', 'help unjoin'])('%s loads the schemas too, and no client', (line) => {
  expect(runWith(['commander', 'zod', '@noble', 'fastest-levenshtein'], ...line.split(' '))).toContain(
    '--keep-workloads',
  );
});
