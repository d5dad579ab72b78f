import { createHash } from 'node:crypto';
import { z } from 'zod';
import { sourceOf } from '../../config/configured-clusters.js';
import type { Log } from '../../io/log.js';
import type { KubeClient } from '../../kube/client.js';
import { connect } from '../../kube/connect.js';
import { listOf } from '../../kube/objects.js';
import type { TokenReviewConfig } from '../../model/api-config.js';
import { messageOf } from '../../model/refusal.js';
import { personSchema } from '../../model/request.js';
import { type Caller, callerAmong } from './caller.js';
import { within } from './deadline.js';
import { Problem } from './problem.js';

const API_VERSION = 'authentication.k8s.io/v1';
const ANSWER_WITHIN_MS = 10_000;
/** As long as a kube-apiserver itself trusts a token that it has checked. */
const TRUSTED_MS = 10_000;

const acceptedSchema = z.object({
  status: z.object({
    authenticated: z.literal(true),
    audiences: listOf(z.string()),
    user: z.object({ username: personSchema, groups: listOf(z.string()) }),
  }),
});

const keyOf = (token: string): string => createHash('sha256').update(token).digest('hex');

/** Asks a Kubernetes API server whose a token is, and gives that user the config's roles. */
export class TokenReviewer {
  private readonly api: KubeClient;
  private readonly recent = new Map<string, Caller>();

  constructor(
    private readonly config: TokenReviewConfig,
    private readonly log: Log,
  ) {
    this.api = connect(sourceOf(config));
  }

  recall(token: string): Caller | undefined {
    return this.recent.get(keyOf(token));
  }

  /** Undefined if the cluster does not vouch for the token. */
  async review(token: string): Promise<Caller | undefined> {
    const { audience, subjects } = this.config;
    const { status } = acceptedSchema.safeParse(await this.ask(token)).data ?? {};
    // An authenticator that knows nothing of audiences accepts the token, and names none.
    if (!status || (audience !== undefined && !status.audiences.includes(audience))) return undefined;
    const { username, groups } = status.user;
    const [key, caller] = [keyOf(token), callerAmong(subjects, username, groups, 'Kubernetes TokenReview')];
    this.recent.set(key, caller);
    setTimeout(() => this.recent.delete(key), TRUSTED_MS).unref();
    return caller;
  }

  close(): void {
    this.api.close();
  }

  private async ask(token: string): Promise<unknown> {
    const { audience } = this.config;
    const body = { apiVersion: API_VERSION, kind: 'TokenReview', spec: { token, audiences: audience && [audience] } };
    try {
      const path = `/apis/${API_VERSION}/tokenreviews`;
      return await within(ANSWER_WITHIN_MS, this.api.transport.json({ method: 'POST', path, body }));
    } catch (error) {
      this.log(`Warning: a TokenReview failed: ${messageOf(error).replaceAll(token, '…')}`, 'warn');
      throw new Problem(503, 'TokenReviewFailed', "The token cannot be checked now. The server's log says why.");
    }
  }
}
