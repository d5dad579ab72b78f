import { z } from 'zod';

const SECRET_PARAMETER = /token|secret|passw|key|sig|auth/i;
function carriesCredentials({ username, password, searchParams }: URL): boolean {
  return username !== '' || password !== '' || [...searchParams.keys()].some((name) => SECRET_PARAMETER.test(name));
}
const metricsUrlSchema = z
  .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
  .refine((url) => !carriesCredentials(new URL(url)), {
    error: 'it may not carry credentials, as it is stored in the workflow history',
  });

/** Where a removed cluster's series may linger. */
export const metricsOptionsSchema = z.object({
  metricsUrls: z.array(metricsUrlSchema).max(50).default([]),
});
