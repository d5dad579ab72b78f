import { Refusal } from '../../model/refusal.js';
import { isLoopback } from '../../worker/ports.js';

export interface ListenAddress {
  host: string;
  port: number;
}

export const DEFAULT_LISTEN = '127.0.0.1:8680';

/** As Go programs take it: HOST:PORT, [IPV6]:PORT, or :PORT for every interface. Port 0 is any free one. */
export function parseListenAddress(text: string, hasTokens: boolean): ListenAddress {
  const [, ipv6, host, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/i.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new Refusal('BadUsage', `Cannot listen on "${text}": expected HOST:PORT, such as ${DEFAULT_LISTEN}.`);
  const address = { host: ipv6 ?? (host || '0.0.0.0'), port: Number(port) };
  if (hasTokens || isLoopback(address.host)) return address;
  throw new Refusal(
    'BadUsage',
    `Others can reach ${text}, so it needs api.tokens, api.tokenReview or api.oidc in the config file.`,
  );
}
