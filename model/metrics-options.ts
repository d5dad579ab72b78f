import { z } from 'zod';

const SECRET_PARAMETER = /token|secret|passw|key|sig|auth/i;
function carriesCredentials({ username, password, searchParams }: URL): boolean {
  return username !== '' || password !== '' || [...searchParams.keys()].some((name) => SECRET_PARAMETER.test(name));
}
export const metricsUrlSchema = z
  .url({ protocol: /^https?$/, error: 'expected an http or https URL', abort: true })
  .refine((url) => !carriesCredentials(new URL(url)), {
    error: 'it may not carry credentials, as it is stored in the workflow history',
  });

const objectName = z.string().regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'expected the name of a Kubernetes object');

/** The Deployment of the hub's controller. Its Pods are scraped if there is a `port`. */
export const controllerSchema = z.object({
  namespace: objectName,
  deployment: objectName,
  port: z.int().min(1).max(65_535).optional(),
  scheme: z.enum(['http', 'https']).default('http'),
  path: z
    .string()
    .regex(/^\/[^?#\s]*$/, 'expected a path such as /metrics')
    .default('/metrics'),
});
export type Controller = z.infer<typeof controllerSchema>;

export const labelValuesSchema = z.record(
  z.string().regex(/^[a-z_]\w*$/i, 'expected the name of a Prometheus label'),
  z.string(),
);

/** Where a removed cluster's series may linger. It is stored in the history, so it holds no path or credential. */
export const metricsOptionsSchema = z.object({
  metricsUrls: z.array(metricsUrlSchema).max(50).default([]),
  prometheusUrl: metricsUrlSchema.optional(),
  /** The labels that tell this hub's series from all others in that Prometheus. */
  prometheusLabels: labelValuesSchema.optional(),
  controller: controllerSchema.optional(),
  /** Restart the controller by rollout, if it has stale series. */
  restartController: z.boolean().optional(),
});
export type MetricsOptions = z.infer<typeof metricsOptionsSchema>;

/** A decision to restart the controller, and how far it has come. */
export const restartSchema = z.object({
  /** The Deployment's UID and its mark of the last restart, as they were at the decision. */
  uid: z.string(),
  replaces: z.string(),
  decidedAt: z.string(),
  begun: z.boolean().optional(),
  waitingSince: z.string().optional(),
});
export type Restart = z.infer<typeof restartSchema>;
