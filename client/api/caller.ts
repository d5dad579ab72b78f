import type { ApiRole, ApiToken, Subject } from '../../model/api-config.js';
import { Problem } from './problem.js';

export interface Caller {
  name: string;
  /** For the receipt. */
  authenticatedBy: string;
  /** On any hub, until the request's hub is known. Then on that one. */
  roles: readonly ApiRole[];
  /** One without `hubs` holds for all. */
  grants: Pick<ApiToken, 'roles' | 'hubs'>[];
}

/** With the roles of each subject that names the user, or one of its groups. */
export function callerAmong(subjects: Subject[], name: string, groups: string[], authenticatedBy: string): Caller {
  const grants = subjects
    .filter(({ user, group }) => user === name || groups.some((it) => it === group))
    .map(({ roles, hubs }) => ({ roles, hubs }));
  return { name, authenticatedBy, roles: grants.flatMap(({ roles }) => roles), grants };
}

/** Throws a 403 unless the caller has one of the roles. Every role includes `view`. */
export function demandRole(caller: Caller, roles: readonly ApiRole[], purpose = ''): void {
  if (caller.roles.some((role) => roles.includes(role) || roles.includes('view'))) return;
  throw new Problem(403, 'MissingRole', `"${caller.name}" lacks the role ${roles.join(' or ')}${purpose}.`);
}
