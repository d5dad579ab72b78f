import { API_ROLES, type ApiToken } from '../../model/api-config.js';
import { localUser } from '../inputs.js';
import { secretFile } from './sign-in/secret.js';

/** For a config with no tokens: one with every role, for whoever can read the state folder. */
export async function ownToken(stateDir?: string): Promise<ApiToken> {
  return { name: localUser(), tokenFile: await secretFile('api.token', stateDir), roles: [...API_ROLES] };
}
