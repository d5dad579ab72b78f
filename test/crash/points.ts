// The points at which a run can be struck, and the fault that strikes them.
import pLimit from 'p-limit';
import type { Exchange, Fault } from './proxy.js';
import type { Rig } from './rig.js';
import type { Contents, Watch } from './watch.js';

export interface Point {
  /** `before` and `after` kill the worker at a write, `stale` takes its caches back at one, `missed` drops an event. */
  kind: 'before' | 'after' | 'stale' | 'missed';
  at: string;
}

/** Long enough for several looks at the wrong picture. */
const LAG_MS = 1500;

export function pointsOf({ effects, events }: { effects: string[]; events: string[] }): Point[] {
  const kinds = events.length > 0 ? (['before', 'after', 'stale'] as const) : (['before', 'after'] as const);
  return [
    ...effects.flatMap((at) => kinds.map((kind) => ({ kind, at }))),
    ...events.map((at) => ({ kind: 'missed' as const, at })),
  ];
}

/** Strikes each of the points when the run comes to it, and notes it in `struck`. */
export function striking(rig: Rig<any>, points: Point[]): Fault & { struck: Set<Point> } {
  const { proxy } = rig;
  const struck = new Set<Point>();
  const find = (kind: Point['kind'], at: string) => points.find((it) => it.kind === kind && it.at === at);
  const take = (kind: Point['kind'], at: string) => {
    const point = find(kind, at);
    return point !== undefined && !struck.has(point) && !!struck.add(point);
  };
  // One write at a time, so that a kill finds each of a batch's other writes either applied or unsent.
  const inTurn = pLimit(1);
  const expiring = new WeakSet<Watch>();
  let older = new Map<string, Contents>();

  async function write(exchange: Exchange) {
    const { name } = exchange;
    if (exchange.abandoned) return undefined;
    if (take('before', name)) return void (await rig.killWorker());
    const atThisWrite = new Map([...proxy.lists].map(([list, contents]) => [list, new Map(contents)]));
    const reply = await exchange.forward();
    if (reply.status >= 300) return reply;
    if (take('after', name)) return void (await rig.killWorker());
    if (proxy.watches.size > 0 && take('stale', name)) {
      for (const watch of proxy.watches)
        watch.rewind(older.get(watch.list) ?? atThisWrite.get(watch.list) ?? new Map(watch.contents), LAG_MS);
    }
    older = atThisWrite;
    return reply;
  }

  return {
    struck,
    write: (exchange) => inTurn(() => write(exchange)),
    drops(event, watch) {
      if (!find('missed', event)) return false;
      take('missed', event);
      // Else each drop would cost the minute after which a quiet reconcile lists again.
      if (!expiring.has(watch)) setTimeout(() => watch.expire(), LAG_MS).unref();
      expiring.add(watch);
      return true;
    },
  };
}
