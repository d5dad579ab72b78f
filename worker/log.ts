import type { LogLevel } from '../io/log.js';
import { withoutSecrets } from '../io/secrets.js';

export const LOG_FORMATS = ['text', 'json'] as const;
export type LogFormat = (typeof LOG_FORMATS)[number];
/** Names and counts. Never an object as it came from a cluster or a request. */
export type LogFields = Record<string, string | number | boolean | undefined>;

let service: { format: LogFormat; write: (line: string) => void } | undefined;

/** For a long-lived process. Until it is called, `logEvent` does nothing, as a command shows its progress itself. */
export function startServiceLog(format: LogFormat, write: (line: string) => void): void {
  service = { format, write };
}

export function logEvent(level: LogLevel, message: string, fields: LogFields = {}): void {
  if (!service) return;
  const time = new Date().toISOString();
  const given = Object.entries({ message, ...fields }).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, typeof value === 'string' ? withoutSecrets(value) : value] as const],
  );
  if (service.format === 'json') return service.write(JSON.stringify({ time, level, ...Object.fromEntries(given) }));
  const words = given.map(([key, value]) => (key === 'message' ? value : `${key}=${JSON.stringify(value)}`));
  service.write([time, level.toUpperCase(), ...words].join(' '));
}
