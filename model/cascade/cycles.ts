import { alg, Graph } from '@dagrejs/graphlib';
import { addTo } from './graph.js';

export type Arrow = readonly [from: string, to: string];

/** Tells whether one of the arrows lies on a cycle that they form. */
export function cyclesAmong(arrows: Arrow[]): (arrow: Arrow) => boolean {
  const graph = new Graph();
  for (const [from, to] of withoutDeadEnds(arrows)) graph.setEdge(from, to);
  const componentOf = new Map(alg.tarjan(graph).flatMap((names, index) => names.map((name) => [name, index] as const)));
  return ([from, to]) => componentOf.has(from) && componentOf.get(from) === componentOf.get(to);
}

/** Mostly leaves nothing, which spares the search for components its time, and its recursion a deep tree. */
function withoutDeadEnds(arrows: Arrow[]): Arrow[] {
  const waysOut = new Map<string, number>();
  const waysIn = new Map<string, string[]>();
  for (const [from, to] of arrows) {
    waysOut.set(from, (waysOut.get(from) ?? 0) + 1);
    addTo(waysIn, to, from);
  }
  const deadEnds = new Set([...waysIn.keys()].filter((name) => !waysOut.has(name)));
  for (const name of deadEnds) {
    for (const from of waysIn.get(name) ?? []) {
      waysOut.set(from, (waysOut.get(from) ?? 0) - 1);
      if (waysOut.get(from) === 0) deadEnds.add(from);
    }
  }
  return arrows.filter(([, to]) => !deadEnds.has(to));
}
