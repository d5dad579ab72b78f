import { parsePage } from '../../../activities/metrics/exposition.js';
import { mergePages, withoutGoneClusters } from '../../../activities/metrics/merge.js';

const page = (text: string) => parsePage(text, 'text/plain; version=0.0.4');

test('drops the series of clusters that are gone, and leaves every other line as it was', () => {
  const kept = [
    '# HELP m m{cluster="member1"}',
    '# TYPE m gauge',
    'm{cluster="member10"} 1.0e+00 1700000000000',
    'm{note="cluster=\\"member1\\""} NaN',
    'm{member_cluster="member10",cluster="east"} 2',
    'm{cluster=""} 3',
    'm 4',
  ];
  const all = page([...kept, 'm{cluster="member1"} 5', 'n_bucket{le="1",member_cluster="member1"} 6'].join('\n'));
  const filtered = withoutGoneClusters(all, ['member_cluster', 'cluster'], new Set(['member10']));
  expect(mergePages([{ source: 'a', page: filtered }])).toBe(`${kept.join('\n')}\n`);
});

test('merges replicas by family, and labels only what several of them have', () => {
  const common = '# TYPE h histogram\nh_bucket{le="+Inf"} 1\nh_count 1\ne{} 1\n{"a.b",c="d"} 1\n{"e.f"} 1\n';
  const merged = mergePages([
    { source: 'a', page: page(common) },
    { source: 'b "2"', page: page(`# TYPE only gauge\nonly{cluster="x"} 1\n${common}`) },
  ]);
  const [a, b] = ['unmoor_replica="a"', 'unmoor_replica="b \\"2\\""'];
  expect(merged.trimEnd().split('\n')).toEqual([
    '# TYPE h histogram',
    ...[a, b].flatMap((label) => [`h_bucket{${label},le="+Inf"} 1`, `h_count{${label}} 1`]),
    ...[a, b].map((label) => `e{${label}} 1`),
    ...[a, b].map((label) => `{"a.b",${label},c="d"} 1`),
    ...[a, b].map((label) => `{"e.f",${label}} 1`),
    '# TYPE only gauge',
    'only{cluster="x"} 1',
  ]);
});
