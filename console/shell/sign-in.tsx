import type { ReactNode } from 'react';
import { queryClient, useAction, usePolled } from '../api/queries.js';
import { withQuery } from '../api/request.js';
import { signIn } from '../api/session.js';
import type { SignIn as Ways } from '../api/types.js';
import { Button } from '../parts/button.js';
import { Field, Form } from '../parts/fields.js';
import { Notice } from '../parts/notice.js';
import { Failure, Loading } from '../parts/states.js';
import { Brand } from './layout.js';

export function SignIn({ failure }: { failure?: string }): ReactNode {
  const { data: ways, error } = usePolled<Ways>('/v1/session', () => false);
  const byToken = useAction(signIn);
  const hadSession = queryClient.getQueryData(['/v1/server']) !== undefined;
  const provider = withQuery('/v1/session/provider', { to: location.pathname + location.search });
  return (
    <main className="alone">
      <title>Sign in · unmoor</title>
      <div className="card stack">
        <Brand />
        <h1>Sign in</h1>
        {hadSession && <Notice tone="info" title="Your session has ended. Sign in to come back to this page." live />}
        {!hadSession && failure && <Notice tone="bad" title={failure} live />}
        {!ways && (error ? <Failure error={error} retries /> : <Loading what="the ways to sign in" />)}
        {ways?.link && (
          <p>
            This console takes only the link that its command printed. Run <code>unmoor ui</code> again for a new one.
          </p>
        )}
        {ways?.oidc && (
          <a className="button primary" href={provider}>
            Sign in with your organisation
          </a>
        )}
        {ways?.token && (
          <Form onSubmit={({ token = '' }) => byToken.run(token)}>
            <Field name="token" label="Token" type="password" isRequired help="An API token, as the CLI takes it." />
            {byToken.error && <Notice tone="bad" title={byToken.error.message} live />}
            <Button type="submit" look={ways.oidc ? undefined : 'primary'} isPending={byToken.isPending}>
              Sign in with a token
            </Button>
          </Form>
        )}
      </div>
    </main>
  );
}
