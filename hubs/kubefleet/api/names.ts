import type { Kind } from '../../../model/reference.js';
import type { NameLists } from '../../../model/succession/sites.js';
import { CORDON_KEY } from '../../../reconcile/cluster/claim.js';

const cluster = (kind: string): Kind => ({ apiVersion: 'cluster.kubernetes-fleet.io/v1beta1', kind });
const placement = (kind: string): Kind => ({ apiVersion: 'placement.kubernetes-fleet.io/v1beta1', kind });

export const MEMBER_CLUSTER = cluster('MemberCluster');
export const INTERNAL_MEMBER_CLUSTER = cluster('InternalMemberCluster');
export const PLACEMENTS = [placement('ClusterResourcePlacement'), placement('ResourcePlacement')];
export const BINDINGS = [placement('ClusterResourceBinding'), placement('ResourceBinding')];
export const EVICTION = placement('ClusterResourcePlacementEviction');
export const BUDGET = placement('ClusterResourcePlacementDisruptionBudget');
export const UPDATE_RUNS = [placement('ClusterStagedUpdateRun'), placement('StagedUpdateRun')] as const;
export const OVERRIDES = [placement('ClusterResourceOverride'), placement('ResourceOverride')];
export const WORK = placement('Work');
export const APPLIED_WORK = placement('AppliedWork');

export const NAME_LISTS: NameLists = { all: /\/clusterNames$/ };

export const PREFIX = 'kubernetes-fleet.io/';
export const MEMBER_NAME = `${PREFIX}member-name`;
export const WORK_FINALIZER = `${PREFIX}work-cleanup`;
export const CLUSTER_FINALIZER = `${PREFIX}membercluster-finalizer`;
export const PROFILE_FINALIZER = `${PREFIX}cluster-profile-cleanup`;

export function memberNamespaceOf(name: string): string {
  return `fleet-member-${name}`;
}

export const CORDON = { key: CORDON_KEY, effect: 'NoSchedule' };
