import { randomUUID } from 'node:crypto';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { readRules } from '../../config/rule-file.js';
import { packageRoot } from '../../io/package-root.js';
import type { PartialObject } from '../../kube/objects.js';
import type { Node } from '../../model/cascade/graph.js';
import type { Brief } from '../../model/cascade/records.js';
import { groupKindOf, type Rule } from '../../model/cascade/rules.js';
import type { Ledger } from '../../model/ledger.js';
import { groupKind } from '../../model/reference.js';
import type { Page } from '../../model/report.js';
import { selects } from '../../model/selector.js';
import type { TreeScan } from '../../reconcile/tree/scan.js';

const BUILT_IN = path.join(packageRoot, 'rules');
let builtIn: Rule[] | undefined;

/** The user's come first, so that their `beforeDelete` wins. */
export function rulesOf(ledger: Ledger): Rule[] {
  builtIn ??= readdirSync(BUILT_IN).flatMap((file) => readRules(path.join(BUILT_IN, file)));
  return [...ledger.items('rules'), ...builtIn];
}

export function appliesTo({ kind, selector }: Rule, object: PartialObject): boolean {
  return groupKindOf(kind) === groupKind(object) && selects(selector ?? {}, object.metadata.labels);
}

export function ruleSays(
  { scan, rules }: { scan: TreeScan; rules: Rule[] },
  node: Node,
  what: 'finalizerNeedsChildren' | 'finalizerAwaitsChildren',
): boolean {
  const partial = scan.partialOf(node);
  return partial !== undefined && rules.some((rule) => rule[what] && appliesTo(rule, partial));
}

/** Puts a cascade's roots and rules into its lists, where any worker finds them. */
export function pageOf({ roots, rules }: Brief): Page {
  return {
    revision: randomUUID(),
    changes: [
      { list: 'roots', put: roots, drop: [] },
      { list: 'rules', put: rules, drop: [] },
    ],
  };
}
