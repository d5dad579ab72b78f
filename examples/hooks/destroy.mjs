#!/usr/bin/env node
// At after-unjoin, destroys the cluster with Terraform.
// Usage: destroy.mjs FOLDER, where FOLDER has a root module for each cluster, under that cluster's name.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { json } from 'node:stream/consumers';

const { at, cluster } = await json(process.stdin);
if (at !== 'after-unjoin') throw new Error(`A cluster is destroyed only after its unjoin, not at ${at}.`);
const terraform = (...words) =>
  execFileSync('terraform', [`-chdir=${path.join(process.argv[2], cluster)}`, ...words, '-input=false', '-no-color'], {
    stdio: 'inherit',
  });
terraform('init');
terraform('destroy', '-auto-approve');
