import { Refusal } from '../../model/refusal.js';
import type { Teardown } from '../../model/teardown.js';

export function noGateOpen(verb: string, { id, state, cancel }: Teardown): Refusal {
  const why = cancel?.expired ? `the ${cancel.rejectedGate} gate has expired` : 'no gate is open';
  return new Refusal('GateMismatch', `Cannot ${verb} ${id}: it is ${state}, and ${why}.`);
}
