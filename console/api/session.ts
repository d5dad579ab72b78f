import { createContext, use, useSyncExternalStore } from 'react';
import { type ApiError, post, PROOF, request } from './request.js';
import type { Role, Server, SignedIn } from './types.js';

const FAILURES: Record<string, string> = {
  MissingRole: 'Your account has no role here. Ask whoever runs unmoor to add you, or your group, to its config.',
  ProviderUnreachable: 'The sign-in provider does not answer. Try again in a moment.',
};

/** Uses up what a link, or the way back from the provider, has put in the fragment. Returns why that failed, if it did. */
export async function takeArrival(): Promise<string | undefined> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [code, failed] = [fragment.get('code'), fragment.get('failed')];
  if (code ?? failed) history.replaceState(null, '', location.pathname + location.search);
  if (failed)
    return Object.hasOwn(FAILURES, failed)
      ? FAILURES[failed]
      : "The sign-in did not succeed. Try again. If it fails again, the server's log has the cause.";
  if (!code) return undefined;
  return post<SignedIn>('/v1/session', { code }).then(
    ({ proof = '' }) => void localStorage.setItem(PROOF, proof),
    (error: ApiError) => error.message,
  );
}

export async function signIn(token: string): Promise<void> {
  await post('/v1/session', { token });
  location.reload();
}

export async function signOut(): Promise<void> {
  await request('DELETE', '/v1/session');
  localStorage.removeItem(PROOF);
  location.assign('/');
}

let hasEnded = false;
const listeners = new Set<() => void>();

/** However many requests meet a 401, the screen gives way to one sign-in, at the same URL. */
export function endSession(): void {
  hasEnded = true;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const useSessionEnded = (): boolean => useSyncExternalStore(subscribe, () => hasEnded);

export const ServerContext = createContext<Server | undefined>(undefined);
export const useServer = (): Server => use(ServerContext) as Server;

export function useRole(hub: string, role: Role): boolean {
  return useServer().rolesByHub[hub]?.includes(role) ?? false;
}
