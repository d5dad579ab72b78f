import { clusterOf, identityOf, type Line, type Page } from './exposition.js';

/** Tells apart the series that several replicas have, such as their Go runtime's. */
const REPLICA_LABEL = 'unmoor_replica';
const EOF = '# EOF';
const DESCRIPTION = /^#[ \t]*(HELP|TYPE|UNIT)[ \t]+("(?:[^"\\]|\\.)*"|\S+)/;

export function withoutGoneClusters(page: Page, labels: readonly string[], existing: ReadonlySet<string>): Page {
  const stays = ({ series }: Line): boolean => {
    const cluster = clusterOf(series, labels);
    return cluster === undefined || existing.has(cluster);
  };
  return { ...page, lines: page.lines.filter(stays) };
}

/** One page for several replicas. A series that only one of them has, as the leader's are, stays as it is. */
export function mergePages(replicas: { source: string; page: Page }[]): string {
  const [only, other] = replicas;
  if (only && !other) return only.page.lines.map(({ text }) => `${text}\n`).join('');

  const holders = new Map<string, number>();
  for (const { page } of replicas) {
    const identities = new Set(page.lines.flatMap(({ series }) => (series ? [identityOf(series)] : [])));
    for (const identity of identities) holders.set(identity, (holders.get(identity) ?? 0) + 1);
  }
  // The format wants a family's lines together, and described once.
  const families = new Map<string, { descriptions: Map<string, string>; samples: string[] }>();
  for (const { source, page } of replicas) {
    let described = '';
    for (const line of page.lines) {
      const [, kind, name] = DESCRIPTION.exec(line.text) ?? [];
      if (name) described = name.replace(/^"|"$/g, '');
      const metric = line.series?.metric ?? (name && described);
      if (!metric) continue;
      const key = isOfFamily(metric, described) ? described : metric;
      const family = families.get(key) ?? { descriptions: new Map<string, string>(), samples: [] };
      families.set(key, family);
      if (kind) family.descriptions.set(kind, family.descriptions.get(kind) ?? line.text);
      else if (line.series && holders.get(identityOf(line.series)) === 1) family.samples.push(line.text);
      else family.samples.push(labelled(line.text, source));
    }
  }
  const lines = [...families.values()].flatMap(({ descriptions, samples }) => [...descriptions.values(), ...samples]);
  const end = only?.page.lines.at(-1)?.text === EOF ? [EOF] : [];
  return [...lines, ...end].map((text) => `${text}\n`).join('');
}

function isOfFamily(metric: string, family: string): boolean {
  return (
    metric.startsWith(family) && /^(_(bucket|g?sum|g?count|total|created|info))?$/.test(metric.slice(family.length))
  );
}

function labelled(sample: string, source: string): string {
  const label = `${REPLICA_LABEL}="${source.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  // A quoted metric name has to stay first in the braces.
  const [head = '', name = '', brace, quotedName] =
    /^([\w:]*)(?:[ \t]*(\{)[ \t]*(?:("(?:[^"\\]|\\.)*")[ \t]*(?:,|(?=\})))?)?/.exec(sample) ?? [];
  const rest = sample.slice(head.length);
  if (!brace) return `${name}{${label}}${rest}`;
  return `${name}{${quotedName ? `${quotedName},` : ''}${label}${/^[ \t]*\}/.test(rest) ? '' : ','}${rest}`;
}
