import { withoutSecrets } from '../../io/secrets.js';
import { messageOf } from '../../model/refusal.js';

/** `fail`: teardowns cannot work. `warn`: they work, but something optional does not. */
export type Verdict = 'ok' | 'warn' | 'fail';

export interface Check {
  name:
    | 'temporal'
    | 'retention'
    | 'hub'
    | 'worker'
    | 'permission'
    | 'read-all'
    | 'sweep'
    | 'delete'
    | 'guard'
    | 'agents'
    | 'member'
    | 'metrics'
    | 'health';
  hub?: string;
  status: Verdict;
  message: string;
}

export function checked(name: Check['name'], status: Verdict, message: string): Check {
  return { name, status, message: withoutSecrets(message) };
}

/** A check that cannot be made counts as failed, and stops no other. */
export async function attempt(name: Check['name'], make: () => Promise<Check[]>): Promise<Check[]> {
  try {
    return await make();
  } catch (error) {
    return [checked(name, 'fail', messageOf(error))];
  }
}
