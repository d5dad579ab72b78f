import type { Subject } from '../../model/api-config.js';
import type { Person } from '../../model/person.js';
import type { FleetReader } from '../fleet.js';
import type { ClientFiles } from '../protected-by.js';
import type { Unmoor } from '../unmoor.js';
import type { ApprovalPolicy } from './approval-policy.js';
import type { Caller } from './caller.js';
import type { ServedHubs } from './hubs.js';
import type { Notes } from './notes.js';
import type { TemporalLink } from './temporal-link.js';

/** What the routes work with. */
export interface Service {
  unmoor: Unmoor;
  hubs: ServedHubs;
  policy: ApprovalPolicy;
  temporal: TemporalLink;
  notes: Notes;
  fleet: FleetReader;
  console: ConsoleSettings;
}

export interface ConsoleSettings {
  publicUrl?: string;
  /** Set for `unmoor ui`, whose only user has these files. */
  local?: ClientFiles;
  /** All that the config gives roles to. A token is a `user`. */
  subjects: Subject[];
}

export function signatureOf({ name, authenticatedBy }: Caller): Person {
  return { by: name, authenticatedBy };
}
