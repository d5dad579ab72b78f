import { z } from 'zod';
import { type PartialObject, type KubeObject, listOf, referenceTo } from '../../kube/objects.js';
import type { ClusterReader } from '../../kube/reader.js';
import { groupKind, type Reference } from '../../model/reference.js';
import { whyDown } from './webhook-service.js';

export const webhookSchema = z.object({
  name: z.string(),
  failurePolicy: z.string().default('Fail'),
  clientConfig: z.object({ service: z.object({ namespace: z.string(), name: z.string() }).optional() }),
});
export const CONFIGURATIONS = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'].map((kind) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind,
}));

export interface Webhook extends z.infer<typeof webhookSchema> {
  configuration: Reference;
  /** Why it cannot answer, if that can be read. Of one behind a URL it cannot. */
  down?: string;
}

/** The webhooks of those of the objects that are webhook configurations. */
export async function webhooksOf(reader: ClusterReader, objects: PartialObject[]): Promise<Webhook[]> {
  const webhooks: Webhook[] = [];
  const configurations = objects.filter((it) => CONFIGURATIONS.some((kind) => groupKind(kind) === groupKind(it)));
  for (const webhook of (await reader.whole(configurations)).flatMap(webhooksIn)) {
    const { service } = webhook.clientConfig;
    webhooks.push({ ...webhook, down: service && failsClosed(webhook) ? await whyDown(reader, service) : undefined });
  }
  return webhooks;
}

export function webhooksIn(configuration: KubeObject): Webhook[] {
  const webhooks = listOf(webhookSchema).parse(configuration.webhooks);
  return webhooks.map((webhook) => ({ ...webhook, configuration: referenceTo(configuration) }));
}

export function failsClosed({ failurePolicy }: Webhook): boolean {
  return failurePolicy === 'Fail';
}
