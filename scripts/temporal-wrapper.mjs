import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../dist/model/shell.js';

/** Puts a script on PATH that starts the real `temporal` at less cost. The tests start it over a hundred times. */
export function hastenTemporal(temporal, parent) {
  // The server checksums the file that runs as its process, which is 600 MB. This way, that file is the loader.
  const [loader] = readFileSync('/proc/self/maps', 'utf8').match(/\/\S+\/ld-linux\S+/) ?? [];
  const command = loader && spawnSync(loader, [temporal, '--version']).status === 0 ? [loader, temporal] : [temporal];
  const script = [
    '#!/bin/sh',
    // A killed process loses no write that it has made. Only a power cut would.
    '[ "$2" = start-dev ] && set -- "$@" --sqlite-pragma synchronous=OFF',
    `exec ${command.map(shellWord).join(' ')} "$@"`,
  ];
  const folder = join(parent, 'bin');
  mkdirSync(folder);
  writeFileSync(join(folder, 'temporal'), `${script.join('\n')}\n`, { mode: 0o755 });
  process.env.UNMOOR_TEST_PLAIN_TEMPORAL = temporal;
  process.env.PATH = `${folder}:${process.env.PATH}`;
}
