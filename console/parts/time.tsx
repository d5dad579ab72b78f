import { type ReactNode, useEffect, useState } from 'react';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;
const RELATIVE = new Intl.RelativeTimeFormat('en', { style: 'short' });

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const tick = (): void => setNow(Date.now());
    const timer = setInterval(tick, everyMs);
    // A hidden tab's timers are slow.
    document.addEventListener('visibilitychange', tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener('visibilitychange', tick);
    };
  }, [everyMs]);
  return now;
}

export const utc = (at: string): string => `${at.slice(0, 19).replace('T', ' ')} UTC`;

export function Ago({ at }: { at: string }): ReactNode {
  const distance = Date.parse(at) - useNow(10_000);
  const [unit, size] = UNITS.find(([, ms]) => Math.abs(distance) >= ms) ?? [];
  const near = distance > 10_000 ? 'in under a minute' : 'just now';
  return (
    <time dateTime={at} title={utc(at)}>
      {unit && size ? RELATIVE.format(Math.trunc(distance / size), unit) : near}
    </time>
  );
}
