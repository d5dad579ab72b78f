#!/usr/bin/env node
// Takes a cluster out of a weighted Route 53 record at before-release, and puts it back at restored.
// Usage: shift-dns.mjs ZONE_ID NAME WEIGHT. Each cluster's record has the cluster's name as its SetIdentifier.
import { execFileSync } from 'node:child_process';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const [zone, name, usualWeight] = process.argv.slice(2);
const { at, cluster, objects, undo } = await json(process.stdin);
const route53 = (...words) =>
  execFileSync('aws', ['route53', ...words, '--output', 'json'], { encoding: 'utf8', maxBuffer: Infinity });

if (undo && at === 'before-release' && objects.length === 0) {
  console.log(`No address is left in ${cluster}, so its weight stays 0.`);
  process.exit();
}
const Weight = (at === 'restored') === undo ? 0 : Number(usualWeight);
const { ResourceRecordSets } = JSON.parse(route53('list-resource-record-sets', '--hosted-zone-id', zone));
const records = ResourceRecordSets.filter((record) => record.Name === name.replace(/\.?$/, '.'));
const own = records.filter((record) => record.SetIdentifier === cluster);
if (own.length === 0) throw new Error(`${name} has no record for ${cluster}.`);
// With every weight at 0, Route 53 would answer with all of them.
if (Weight === 0 && !records.some((record) => !own.includes(record) && record.Weight > 0))
  throw new Error(`No other cluster has a weight in ${name}.`);

const Changes = own.map((record) => ({ Action: 'UPSERT', ResourceRecordSet: { ...record, Weight } }));
const change = route53(
  'change-resource-record-sets',
  '--hosted-zone-id',
  zone,
  '--change-batch',
  JSON.stringify({ Changes }),
);
route53('wait', 'resource-record-sets-changed', '--id', JSON.parse(change).ChangeInfo.Id);
// Resolvers keep the old answer until then. An alias has no TTL of its own, and a load balancer's is 60 s.
await sleep(1000 * Math.max(...own.map(({ TTL = 60 }) => TTL)));
console.log(`${cluster} has the weight ${Weight} in ${name}.`);
