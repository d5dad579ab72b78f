import { DateTime, Interval } from 'luxon';
import { DAYS, type Freeze, type ProceedConfig, type Window } from './proceed-config.js';

type Calendar = Pick<ProceedConfig, 'windows' | 'freezes'>;

export interface Closure {
  /** Unset if it is only outside every window. */
  freeze?: Freeze;
  /** The next time that is in a window and in no freeze, in the zone of what ends the wait. */
  opensAt: DateTime;
}

/** From the day before, which may reach over midnight. Two weeks, as daylight saving can take one opening out. */
const DAYS_AHEAD = Array.from({ length: 16 }, (_, index) => index - 1);

/** By the wall clock, so an opening is an hour shorter or longer on the night that the clocks change. */
function openingsOf({ days, from, to, zone }: Window, time: DateTime): Interval[] {
  const at = (day: DateTime, clock: string): DateTime => {
    const [hour = 0, minute = 0] = clock.split(':').map(Number);
    return hour === 24 ? day.plus({ days: 1 }).startOf('day') : day.set({ hour, minute });
  };
  const crossesMidnight = to.padStart(5, '0') < from.padStart(5, '0');
  return DAYS_AHEAD.map((offset) => time.setZone(zone).plus({ days: offset }).startOf('day'))
    .filter(({ weekday }) => days.some((day) => DAYS.indexOf(day) + 1 === weekday))
    .map((day) => Interval.fromDateTimes(at(day, from), at(day.plus({ days: Number(crossesMidnight) }), to)))
    .filter((opening) => opening.isValid && !opening.isEmpty());
}

/** Its last day is part of it. */
function spanOf({ from, to, zone }: Freeze): Interval {
  return Interval.fromDateTimes(
    DateTime.fromISO(from, { zone }),
    DateTime.fromISO(to, { zone }).plus({ days: 1 }).startOf('day'),
  );
}

function nextOpen(calendar: Calendar, time: DateTime): DateTime {
  const thaw = calendar.freezes.map(spanOf).find((span) => span.contains(time))?.end;
  if (thaw) return nextOpen(calendar, thaw);
  const openings = calendar.windows.flatMap((window) => openingsOf(window, time));
  if (openings.some((opening) => opening.contains(time))) return time;
  const next = DateTime.min(...openings.flatMap(({ start }) => (start && start > time ? [start] : [])));
  return next ? nextOpen(calendar, next) : time;
}

/** Why nothing may begin at that time, if nothing may. With no window, any time outside the freezes will do. */
export function closureAt(calendar: Calendar, now: number): Closure | undefined {
  const time = DateTime.fromMillis(now);
  const opensAt = nextOpen(calendar, time);
  return opensAt > time ? { freeze: calendar.freezes.find((it) => spanOf(it).contains(time)), opensAt } : undefined;
}
