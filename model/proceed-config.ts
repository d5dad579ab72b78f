import { z } from 'zod';
import { duration, keys, name, section, text } from './config-parts.js';

/** In the order of ISO 8601, which counts from 1. */
export const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;
const LONGEST_HEALTH_MS = 7 * 86_400_000;

function isZone(timeZone: string): boolean {
  try {
    return !!new Intl.DateTimeFormat('en', { timeZone });
  } catch {
    return false;
  }
}

const zone = text.refine(isZone, 'expected the name of a time zone, such as Europe/Berlin or UTC');
const date = z.iso.date('expected a date, such as 2030-01-31');
const TIME = 'expected a time of day, such as "01:30"';

const windowSchema = keys({
  days: z
    .array(z.enum(DAYS))
    .min(1, 'it has no day, so it never opens')
    .default([...DAYS]),
  from: z.string(TIME).regex(/^([01]?\d|2[0-3]):[0-5]\d$/, TIME),
  to: z.string(TIME).regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, TIME),
  zone,
}).refine(({ from, to }) => from.padStart(5, '0') !== to.padStart(5, '0'), {
  path: ['to'],
  error: 'it is the same as from, so the window never opens. A whole day is "00:00" to "24:00"',
});
const freezeSchema = keys({ from: date, to: date, zone }).refine(({ from, to }) => from <= to, {
  path: ['to'],
  error: 'it lies before from',
});
const check = { name, query: text };

export const proceedSchema = keys({
  health: section(
    z
      .array(
        keys({ ...check, for: duration.pipe(z.int().max(LONGEST_HEALTH_MS, 'expected at most 7d')).prefault('0s') }),
      )
      .max(20),
    [],
  ),
  windows: section(z.array(windowSchema).max(100), []),
  freezes: section(z.array(freezeSchema).max(1000), []),
});
/** As the state folder keeps it. */
export const storedProceedSchema = proceedSchema.extend({ health: z.array(z.object({ ...check, for: z.int() })) });

export type ProceedConfig = z.infer<typeof storedProceedSchema>;
export type HealthCheck = ProceedConfig['health'][number];
export type Window = ProceedConfig['windows'][number];
export type Freeze = ProceedConfig['freezes'][number];
