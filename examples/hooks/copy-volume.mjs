#!/usr/bin/env node
// At stopped, copies a workload's files while it runs nowhere.
// Usage: copy-volume.mjs FROM TO. Both are rsync's, with {cluster}, {namespace} and {name} filled in.
import { execFileSync } from 'node:child_process';
import { json } from 'node:stream/consumers';

const { cluster, objects, undo } = await json(process.stdin);
// The source was only read, so there is nothing to undo.
for (const workload of undo ? [] : objects) {
  const values = { ...workload, cluster };
  const paths = process.argv
    .slice(2)
    .map((path) => path.replace(/\{(cluster|namespace|name)\}/g, (_, key) => values[key]));
  execFileSync('rsync', ['--archive', '--', ...paths], { stdio: 'inherit' });
}
