export const NUMAPLANE_FINALIZER = 'numaplane.numaproj.io/numaplane-controller';
export const PIPELINE_FINALIZER = 'numaflow.numaproj.io/pipeline-controller';
export const SERVING_FINALIZER = 'numaflow.numaproj.io/serving-pipeline-controller';
export const SERVICE_FINALIZER = 'numaflow.numaproj.io/isbsvc-controller';

export const PARENT_ROLLOUT = 'numaplane.numaproj.io/parent-rollout-name';
export const UPGRADE_STATE = 'numaplane.numaproj.io/upgrade-state';
export const SERVICE_ROLLOUT_NAME = 'numaplane.numaproj.io/isbsvc-name';
export const SERVICE_CHILD_NAME = 'numaplane.numaproj.io/isbsvc-child-name';

export const PART_OF = 'app.kubernetes.io/part-of';
export const COMPONENT = 'app.kubernetes.io/component';
export const SERVICE_NAME = 'numaflow.numaproj.io/isbsvc-name';
export const PIPELINE_NAME = 'numaflow.numaproj.io/pipeline-name';
export const SERVING_NAME = 'numaflow.numaproj.io/serving-pipeline-name';
export const VERTEX_NAME = 'numaflow.numaproj.io/vertex-name';
export const MONO_VERTEX_NAME = 'numaflow.numaproj.io/mono-vertex-name';
export const PAUSED_AT = 'numaflow.numaproj.io/pause-timestamp';
