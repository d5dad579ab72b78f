import { z } from 'zod';

/** How a person was authenticated, in words, such as `API token`. */
export const authenticationSchema = z.string().trim().min(1).max(256);

/** What is recorded where nothing else is said. unmoor has checked none of these names. */
export const LOCAL_USER = 'local user';
export const TEMPORAL_SIGNAL = 'Temporal signal';
export const TEMPORAL_CLIENT = 'Temporal client';
export const NOT_RECORDED = 'not recorded';

export interface Person {
  by: string;
  authenticatedBy: string;
}

const MARKER = ' [authenticated by: ';

/** A cancel request has no payload, so its identity says both. */
export function identityOf({ by, authenticatedBy }: Person): string {
  return `${by}${MARKER}${authenticatedBy}]`;
}

export function personIn(identity: string): Person {
  const at = identity.endsWith(']') ? identity.lastIndexOf(MARKER) : -1;
  if (at < 0) return { by: identity, authenticatedBy: TEMPORAL_CLIENT };
  return { by: identity.slice(0, at), authenticatedBy: identity.slice(at + MARKER.length, -1) };
}
