import { Refusal } from '../../model/refusal.js';
import type { Teardown } from '../../model/teardown.js';

export function noGateOpen(verb: string, { id, state }: Teardown): Refusal {
  return new Refusal('GateMismatch', `Cannot ${verb} ${id}: it is ${state}, and no gate is open.`);
}
