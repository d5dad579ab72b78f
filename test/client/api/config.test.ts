import { z } from 'zod';
import { apiSchemaFor } from '../../../model/api-config.js';

const schema = apiSchemaFor(z.string());
const OIDC = { issuer: 'https://login.example', clientId: 'unmoor', subjects: [{ group: 'a', roles: ['view'] }] };

test('a public URL may end with a slash', () => {
  expect(schema.parse({ publicUrl: 'https://Unmoor.example:443/' }).publicUrl).toBe('https://unmoor.example');
});

test('the limits are those that the docs state', () => {
  expect(schema.parse(null).limits).toEqual({ bodyBytes: 1_048_576, requestsPerMinute: 1200, eventStreams: 100 });
});

test.each([
  [{ tls: null }, 'tls'],
  [{ tls: { certFile: 'a' } }, 'tls.keyFile'],
  [{ tokenReview: null }, 'tokenReview'],
  [{ tokenReview: { subjects: [] } }, 'tokenReview.subjects'],
  [{ tokenReview: { subjects: [{ roles: ['view'] }] } }, 'tokenReview.subjects.0'],
  [{ tokenReview: { context: 'a', subjects: [{ user: 'a', roles: ['view'] }] } }, 'tokenReview.context'],
  [{ publicUrl: 'https://example.com/unmoor' }, 'publicUrl'],
  [{ publicUrl: 'example.com' }, 'publicUrl'],
  [{ oidc: OIDC }, 'oidc'],
  [{ publicUrl: 'https://example.com', oidc: { ...OIDC, issuer: 'http://login.example' } }, 'oidc.issuer'],
  [{ publicUrl: 'https://example.com', oidc: { ...OIDC, subjects: [] } }, 'oidc.subjects'],
  [{ sessionLifetime: 8 }, 'sessionLifetime'],
  [{ limits: { requestsPerMinute: 0 } }, 'limits.requestsPerMinute'],
])('%j is a mistake at %s', (api, key) => {
  expect(schema.safeParse(api).error.issues.map(({ path }) => path.join('.'))).toEqual([key]);
});
