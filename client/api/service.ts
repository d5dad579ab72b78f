import type { Person } from '../../model/person.js';
import type { Records } from '../records.js';
import type { Unmoor } from '../unmoor.js';
import type { ApprovalPolicy } from './approval-policy.js';
import type { Caller } from './auth.js';
import type { ServedHubs } from './hubs.js';
import type { Notes } from './notes.js';
import type { TemporalProbe } from './temporal-probe.js';

/** What the routes work with. */
export interface Service {
  unmoor: Unmoor;
  records: Records;
  hubs: ServedHubs;
  policy: ApprovalPolicy;
  temporal: TemporalProbe;
  notes: Notes;
}

export function signatureOf({ name, authenticatedBy }: Caller): Person {
  return { by: name, authenticatedBy };
}
