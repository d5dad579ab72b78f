import type { Kind } from '../model/reference.js';
import type { NewObject } from './manifests.js';
import * as kinds from './stand-ins/numa/kinds.js';

export const NUMAFLOW_VERSION = '1.0.0';
const SOURCE = { generator: { rpu: 1, duration: '1s' } };
const FIXED_SIZE = { scale: { disabled: true } };

const object = (kind: Kind, namespace: string, name: string, spec: object): NewObject => ({
  ...kind,
  metadata: { namespace, name },
  spec,
});

export interface PipelineOptions {
  /** In a rollout, the ISBServiceRollout's name; in a bare Pipeline, the InterStepBufferService's. */
  service?: string;
  lifecycle?: kinds.Lifecycle;
}

function pipelineSpec({ service, lifecycle }: PipelineOptions, source: object = SOURCE): object {
  const vertices = [
    { name: 'in', source, ...FIXED_SIZE },
    { name: 'out', sink: { log: {} }, ...FIXED_SIZE },
  ];
  return { interStepBufferServiceName: service, lifecycle, vertices, edges: [{ from: 'in', to: 'out' }] };
}

export function pipeline(namespace: string, name: string, options: PipelineOptions = {}): NewObject {
  return object(kinds.PIPELINE, namespace, name, pipelineSpec(options));
}

export function pipelineRollout(namespace: string, name: string, options: PipelineOptions = {}): NewObject {
  return object(kinds.PIPELINE_ROLLOUT, namespace, name, { pipeline: { spec: pipelineSpec(options) } });
}

export function servingPipeline(namespace: string, name: string, options: PipelineOptions = {}): NewObject {
  const spec = { serving: { service: false }, pipeline: pipelineSpec(options, { serving: {} }) };
  return object(kinds.SERVING_PIPELINE, namespace, name, spec);
}

export function serviceRollout(namespace: string, name: string, { volumes = false } = {}): NewObject {
  const jetstream = { version: 'latest', replicas: 1, ...(volumes && { persistence: { volumeSize: '1Gi' } }) };
  return object(kinds.SERVICE_ROLLOUT, namespace, name, { interStepBufferService: { spec: { jetstream } } });
}

export function monoVertexRollout(namespace: string, name: string): NewObject {
  const spec = { source: SOURCE, sink: { log: {} }, ...FIXED_SIZE };
  return object(kinds.MONO_VERTEX_ROLLOUT, namespace, name, { monoVertex: { spec } });
}

export function controllerRollout(namespace: string): NewObject {
  return object(kinds.CONTROLLER_ROLLOUT, namespace, 'numaflow-controller', {
    controller: { version: NUMAFLOW_VERSION },
  });
}
