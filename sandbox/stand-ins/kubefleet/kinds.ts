import type { Condition, PartialObject } from '../../../kube/objects.js';
import type { Kind } from '../../../model/reference.js';
import type { LabelSelector } from '../runtime/objects.js';

const clusterKind = (kind: string): Kind => ({ apiVersion: 'cluster.kubernetes-fleet.io/v1beta1', kind });
const placementKind = (kind: string): Kind => ({ apiVersion: 'placement.kubernetes-fleet.io/v1beta1', kind });

export const MEMBER_CLUSTER = clusterKind('MemberCluster');
export const INTERNAL_MEMBER_CLUSTER = clusterKind('InternalMemberCluster');
export const CLUSTER_PLACEMENT = placementKind('ClusterResourcePlacement');
export const PLACEMENT = placementKind('ResourcePlacement');
export const CLUSTER_BINDING = placementKind('ClusterResourceBinding');
export const BINDING = placementKind('ResourceBinding');
export const EVICTION = placementKind('ClusterResourcePlacementEviction');
export const BUDGET = placementKind('ClusterResourcePlacementDisruptionBudget');
export const CLUSTER_OVERRIDE = placementKind('ClusterResourceOverride');
export const OVERRIDE = placementKind('ResourceOverride');
export const CLUSTER_UPDATE_RUN = placementKind('ClusterStagedUpdateRun');
export const UPDATE_RUN = placementKind('StagedUpdateRun');
export const CLUSTER_UPDATE_STRATEGY = placementKind('ClusterStagedUpdateStrategy');
export const WORK = placementKind('Work');
export const APPLIED_WORK = placementKind('AppliedWork');
export const CLUSTER_PROFILE: Kind = { apiVersion: 'multicluster.x-k8s.io/v1alpha1', kind: 'ClusterProfile' };

export type FleetCondition = Condition & { observedGeneration?: number };
export interface Conditions {
  conditions?: FleetCondition[];
}

export interface Resource extends PartialObject {
  spec?: Record<string, unknown>;
  status?: Conditions & Record<string, unknown>;
  [field: string]: unknown;
}

export interface Manifest extends Kind {
  metadata: { name: string; namespace?: string; labels?: object; annotations?: object };
  [field: string]: unknown;
}

export interface AgentStatus extends Conditions {
  type: string;
  lastReceivedHeartbeat?: string;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface MemberCluster extends PartialObject {
  spec: {
    identity: { kind: string; name: string; namespace?: string };
    heartbeatPeriodSeconds?: number;
    taints?: Taint[];
  };
  status?: Conditions & { agentStatus?: AgentStatus[] };
}

export interface InternalMemberCluster extends PartialObject {
  spec: { state: 'Join' | 'Leave'; heartbeatPeriodSeconds?: number };
  status?: { agentStatus?: AgentStatus[]; resourceUsage?: object };
}

export interface ResourceSelector {
  group: string;
  version: string;
  kind: string;
  name?: string;
  labelSelector?: LabelSelector;
  selectionScope?: 'NamespaceOnly' | 'NamespaceWithResources';
}

export interface Policy {
  placementType?: 'PickAll' | 'PickN' | 'PickFixed';
  numberOfClusters?: number;
  clusterNames?: string[];
  tolerations?: (Partial<Taint> & { operator?: 'Equal' | 'Exists' })[];
  affinity?: {
    clusterAffinity?: {
      requiredDuringSchedulingIgnoredDuringExecution?: { clusterSelectorTerms?: { labelSelector?: LabelSelector }[] };
    };
  };
}

/** A count, or a percentage such as "25%". */
export type Amount = number | string;

export interface Strategy {
  type?: 'RollingUpdate' | 'External';
  rollingUpdate?: { maxUnavailable?: Amount; maxSurge?: Amount; unavailablePeriodSeconds?: number };
  applyStrategy?: {
    type?: 'ClientSideApply' | 'ServerSideApply' | 'ReportDiff';
    whenToTakeOver?: 'Always' | 'IfNoDiff' | 'Never';
    whenToApply?: 'Always' | 'IfNotDrifted';
    allowCoOwnership?: boolean;
  };
}

export interface Placement extends PartialObject {
  spec: { resourceSelectors: ResourceSelector[]; policy?: Policy; strategy?: Strategy };
  status?: Conditions & { selectedResources?: object[]; placementStatuses?: (Conditions & { clusterName: string })[] };
}

export type BindingState = 'Scheduled' | 'Bound' | 'Unscheduled';

export interface Binding extends PartialObject {
  spec: {
    state: BindingState;
    targetCluster: string;
    resourceSnapshotName: string;
    schedulingPolicySnapshotName: string;
    clusterDecision: {
      clusterName: string;
      selected: boolean;
      reason: string;
      clusterScore?: { priorityScore?: number };
    };
  };
  status?: Conditions;
}

export interface Eviction extends PartialObject {
  spec: { placementName: string; clusterName: string };
  status?: Conditions;
}

export interface Budget extends PartialObject {
  spec: { minAvailable?: Amount; maxUnavailable?: Amount };
}

export interface OverrideRule {
  clusterSelector?: { clusterSelectorTerms?: { labelSelector?: LabelSelector }[] };
  overrideType?: 'JSONPatch' | 'Delete';
  jsonPatchOverrides?: { op: 'add' | 'replace' | 'remove'; path: string; value?: unknown }[];
}

export interface Override extends PartialObject {
  spec: {
    placement?: { name: string };
    resourceSelectors?: ResourceSelector[];
    clusterResourceSelectors?: ResourceSelector[];
    policy: { overrideRules: OverrideRule[] };
  };
}

export interface UpdateRun extends PartialObject {
  spec: { placementName: string; state?: 'Initialize' | 'Run' | 'Stop' };
  status?: Conditions & { policySnapshotIndexUsed?: string; policyObservedClusterCount?: number };
}

export interface Identifier {
  ordinal: number;
  group?: string;
  version: string;
  kind: string;
  resource?: string;
  namespace?: string;
  name: string;
}

export interface Work extends PartialObject {
  spec: { workload?: { manifests?: Manifest[] }; applyStrategy?: Strategy['applyStrategy'] };
  status?: Conditions & { manifestConditions?: (Conditions & { identifier: Identifier })[] };
}

export interface AppliedWork extends PartialObject {
  spec: { workName: string; workNamespace: string };
  status?: { appliedResources?: (Identifier & { uid: string })[] };
}

export const kindOf = ({ group, version, kind }: { group?: string; version: string; kind: string }): Kind => ({
  apiVersion: group ? `${group}/${version}` : version,
  kind,
});
