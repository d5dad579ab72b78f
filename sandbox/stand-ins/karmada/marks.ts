/** The labels, annotations and finalizers that Karmada links its objects with. */
export const MANAGED = 'karmada.io/managed';
export const SYSTEM_LABELS = { 'karmada.io/system': 'true' };

export const WORK_ID = 'work.karmada.io/permanent-id';
export const WORK_NAME = 'work.karmada.io/name';
export const WORK_NAMESPACE = 'work.karmada.io/namespace';
export const CONFLICT_RESOLUTION = 'work.karmada.io/conflict-resolution';

export const BINDING_ID = 'resourcebinding.karmada.io/permanent-id';
export const BINDING_NAME = 'resourcebinding.karmada.io/name';
export const BINDING_NAMESPACE = 'resourcebinding.karmada.io/namespace';
export const CLUSTER_BINDING_ID = 'clusterresourcebinding.karmada.io/permanent-id';
export const CLUSTER_BINDING_NAME = 'clusterresourcebinding.karmada.io/name';
export const DEPENDENCIES = 'resourcebinding.karmada.io/dependencies';
export const DEPENDED_BY = 'resourcebinding.karmada.io/depended-by-';
export const APPLIED_PLACEMENT = 'policy.karmada.io/applied-placement';
export const APPLIED_OVERRIDES = 'policy.karmada.io/applied-overrides';
export const APPLIED_CLUSTER_OVERRIDES = 'policy.karmada.io/applied-cluster-overrides';

export const POLICY_ID = 'propagationpolicy.karmada.io/permanent-id';
export const POLICY_NAME = 'propagationpolicy.karmada.io/name';
export const POLICY_NAMESPACE = 'propagationpolicy.karmada.io/namespace';
export const CLUSTER_POLICY_ID = 'clusterpropagationpolicy.karmada.io/permanent-id';
export const CLUSTER_POLICY_NAME = 'clusterpropagationpolicy.karmada.io/name';

export const TEMPLATE_UID = 'resourcetemplate.karmada.io/uid';
export const TEMPLATE_GENERATION = 'resourcetemplate.karmada.io/generation';
export const MANAGED_LABELS = 'resourcetemplate.karmada.io/managed-labels';
export const MANAGED_ANNOTATIONS = 'resourcetemplate.karmada.io/managed-annotations';
export const RETAIN_REPLICAS = 'resourcetemplate.karmada.io/retain-replicas';
export const DELETION_PROTECTED = 'resourcetemplate.karmada.io/deletion-protected';
export const SKIP_AUTO_PROPAGATION = 'namespace.karmada.io/skip-auto-propagation';

export const CLUSTER_FINALIZER = 'karmada.io/cluster-controller';
export const EXECUTION_FINALIZER = 'karmada.io/execution-controller';
export const BINDING_FINALIZER = 'karmada.io/binding-controller';
export const CLUSTER_BINDING_FINALIZER = 'karmada.io/cluster-resource-binding-controller';
export const DEPENDENCIES_FINALIZER = 'karmada.io/binding-dependencies-distributor';
