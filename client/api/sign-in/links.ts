import type { ApiRole, Subject } from '../../../model/api-config.js';
import { LOCAL_USER } from '../../../model/person.js';
import { type Caller, callerAmong } from '../caller.js';
import { Problem } from '../problem.js';
import { newSecret } from './secret.js';

/** Sign-in links for a server that lives on one person's machine. They and their sessions end with the process. */
export class SignInLinks {
  private readonly unused = new Map<string, { caller: Caller; reusable: boolean }>();
  private readonly sessions = new Map<string, { caller: Caller; proof: string }>();
  readonly subjects: Subject[] = [];

  /** The code is in the fragment, which no request carries, so only the console's page can use it up. */
  issue(origin: string, name: string, roles: ApiRole[], { reusable = false } = {}): string {
    const code = newSecret();
    this.subjects.push({ user: name, roles });
    this.unused.set(code, { caller: callerAmong(this.subjects, name, [], LOCAL_USER), reusable });
    return `${origin}/#code=${code}`;
  }

  /** A browser sends a cookie to every port of its host. So a session also takes a proof, which stays with the origin. */
  redeem(code: string): { session: string; proof: string } {
    const link = this.unused.get(code);
    if (!link) throw new Problem(401, 'BadLink', 'This link has been used, or the command that printed it has ended.');
    if (!link.reusable) this.unused.delete(code);
    const [session, proof] = [newSecret(), newSecret()];
    this.sessions.set(session, { caller: link.caller, proof });
    return { session, proof };
  }

  callerOf(session: string, proof: unknown): Caller | undefined {
    const found = this.sessions.get(session);
    return found?.proof === proof ? found?.caller : undefined;
  }

  end(session: string): void {
    this.sessions.delete(session);
  }
}
