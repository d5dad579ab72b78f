const fleetKey = (name: string): string => `kubernetes-fleet.io/${name}`;

export const FLEET_RESOURCE = fleetKey('is-fleet-resource');
export const MEMBER_NAME = fleetKey('member-name');
export const PARENT_PLACEMENT = fleetKey('parent-CRP');
export const PARENT_BINDING = fleetKey('parent-resource-binding');
export const PARENT_NAMESPACE = fleetKey('parent-placement-namespace');
export const PREVIOUS_STATE = fleetKey('previous-binding-state');
export const SPEC_HASH = fleetKey('spec-hash');

export const MEMBER_FINALIZER = fleetKey('membercluster-finalizer');
export const WORK_FINALIZER = fleetKey('work-cleanup');
export const SCHEDULER_BINDING_FINALIZER = fleetKey('scheduler-crb-cleanup');
export const PLACEMENT_FINALIZERS = [fleetKey('crp-cleanup'), fleetKey('scheduler-cleanup')];
