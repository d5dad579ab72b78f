/** One line of the Prometheus or OpenMetrics text format, without its value. */
export interface Series {
  metric: string;
  labels: [name: string, value: string][];
}

/** A line of a page. A comment has no series. */
export interface Line {
  text: string;
  series?: Series;
}

export interface Page {
  contentType: string;
  lines: Line[];
}

export interface SeriesCount {
  cluster: string;
  metric: string;
  count: number;
}

const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const NUMBER = String.raw`[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?|nan)`;
const METRIC_NAME = /[a-z_:][\w:]*/iy;
const OPEN_BRACE = /[ \t]*\{[ \t]*/y;
const CLOSE_BRACE = /\}/y;
const SEPARATOR = String.raw`[ \t]*(?:,[ \t]*|(?=\}))`;
const LABEL = new RegExp(String.raw`([a-z_]\w*|${QUOTED})[ \t]*=[ \t]*(${QUOTED})${SEPARATOR}`, 'isy');
// A name outside the classic alphabet stands quoted among the labels: {"my.metric",cluster="a"}.
const QUOTED_METRIC_NAME = new RegExp(`(${QUOTED})${SEPARATOR}`, 'sy');
// The value, a timestamp, and an exemplar, whose labels are not the series'.
const REST = new RegExp(String.raw`(?:(?<=\})[ \t]*|[ \t]+)${NUMBER}(?:[ \t]+${NUMBER})?(?:[ \t]+#.*)?$`, 'isy');

/** Undefined if the line, trimmed and not a comment, is not a sample. */
function parseSample(line: string): Series | undefined {
  let position = 0;
  const take = (token: RegExp): RegExpExecArray | null => {
    token.lastIndex = position;
    const match = token.exec(line);
    if (match) position = token.lastIndex;
    return match;
  };

  let metric = take(METRIC_NAME)?.[0];
  const labels: Series['labels'] = [];
  if (take(OPEN_BRACE)) {
    while (!take(CLOSE_BRACE)) {
      const [, name, value] = take(LABEL) ?? [];
      if (name && value) {
        labels.push([unquote(name), unquote(value)]);
        continue;
      }
      const quotedName = take(QUOTED_METRIC_NAME)?.[1];
      if (!quotedName || metric) return undefined;
      metric = unquote(quotedName);
    }
  }
  return metric && take(REST) ? { metric, labels } : undefined;
}

function unquote(text: string): string {
  if (!text.startsWith('"')) return text;
  return text.slice(1, -1).replace(/\\(["\\n])/g, (_, escaped: string) => (escaped === 'n' ? '\n' : escaped));
}

/** Throws on anything but metrics, since a page that was not understood is not clean. */
export function parsePage(page: string, contentType: string): Page {
  const lines: Line[] = [];
  const isOpenMetrics = /^application\/openmetrics-text/i.test(contentType);
  let looksLikeMetrics = /^text\/plain;.*version=/i.test(contentType);
  for (const [index, untrimmed] of page.split(/\r\n?|\n/).entries()) {
    const line = untrimmed.trim();
    if (line === '') continue;
    if (line.startsWith('#')) {
      looksLikeMetrics ||= /^#[ \t]*(HELP|TYPE|EOF)\b/.test(line);
      lines.push({ text: line });
      continue;
    }
    const series = parseSample(line);
    if (!series) throw new Error(`it is not a Prometheus metrics page (line ${index + 1} is not a sample)`);
    looksLikeMetrics = true;
    lines.push({ text: line, series });
  }
  if (isOpenMetrics && lines.at(-1)?.text !== '# EOF') throw new Error('the page is cut short (no "# EOF")');
  if (!looksLikeMetrics) throw new Error('it is not a Prometheus metrics page (it holds no metrics)');
  return { contentType, lines };
}

/** The first of the labels that a series has names its cluster: beside today's label, an older one may mean anything. */
export function clusterOf(series: Series | undefined, labels: readonly string[]): string | undefined {
  return labels.map((label) => series?.labels.find(([name]) => name === label)?.[1]).find(Boolean);
}

/** The same for two lines of one series, in whichever order they give its labels. */
export function identityOf({ metric, labels }: Series): string {
  return JSON.stringify([metric, ...[...labels].sort()]);
}

/** How many series each cluster has of each metric. */
export function countSeries({ lines }: Page, labels: readonly string[]): SeriesCount[] {
  const counts = new Map<string, SeriesCount>();
  // OpenMetrics may list one series at several timestamps.
  const seen = new Set<string>();
  for (const { series } of lines) {
    const cluster = clusterOf(series, labels);
    if (!series || !cluster || seen.has(identityOf(series))) continue;
    seen.add(identityOf(series));
    const key = JSON.stringify([series.metric, cluster]);
    counts.set(key, { cluster, metric: series.metric, count: (counts.get(key)?.count ?? 0) + 1 });
  }
  return [...counts].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, count]) => count);
}
