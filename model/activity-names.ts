/**
 * The name under which each activity is scheduled, with its line in the Temporal UI's timeline. Histories hold these
 * names, so none may change, whatever its function is called. First those that reconcile a step.
 */
export const RECONCILES = {
  plan: 'Make the plan',
  cordon: 'Check the cordon',
  evictBindings: 'Watch workloads move',
  awaitWorkFinalization: 'Watch Works go',
  verifyMemberCleanup: 'Look for leftovers in the member',
  confirmFinal: 'Check before the point of no return',
  deleteCluster: "Watch the cluster's registration go",
  clearMetrics: 'Look for stale series',
  rollBack: 'Find what to undo',
  verifyDrain: 'Look for leftovers in the member',
  confirmDrain: 'Check before the point of no return',
  markDrained: 'Check the mark of the drain',
  planUncordon: 'Make the plan',
  uncordon: 'Watch the cordon go',
  restore: 'Watch workloads move back',
  dropClaim: 'Watch the claim go',
  planVerification: 'Plan the verification',
  verifyAbandoned: 'Look for what was abandoned',
  planCascade: 'Plan the deletion',
  hold: 'Check the holds',
  prepareDeletion: 'Check before the point of no return',
  deleteDependents: 'Watch dependents go',
  awaitFinalization: 'Wait for finalizers',
  verifyCascade: 'Look for what is left',
  release: 'Watch the holds go',
  rollBackCascade: 'Find what to undo',
  placeGuard: 'Check the holds',
  keepGuard: 'Watch for deletions',
  liftGuard: 'Watch the holds go',
  planBatch: "Gather the clusters' plans",
  cordonBatch: 'Wait for every cordon',
  unjoinBatch: 'Follow the clusters',
  rollBackBatch: 'Follow the rollbacks',
  planRoll: 'Plan each cluster',
  roll: 'Follow the clusters',
  rollBackRoll: 'Put the clusters back',
  planSweep: 'Look for orphans',
  tearDown: "Follow the orphans' teardowns",
  clearSeries: 'Look for stale series',
  rollBackSweep: 'Follow the rollbacks',
};

export const ACTIVITIES = {
  ...RECONCILES,
  checkSchedule: 'Check that the schedule is signed',
  awaitRest: 'Wait for the sweep',
  enlist: 'Record the clusters',
  takeBrief: 'Record the objects and rules',
  copyLists: 'Copy the lists from the last run',
  readPolicy: "Read the hub's settings",
  /** Its line names the hook. */
  callHook: undefined,
  announce: 'Call the webhook',
  announceEnd: 'Call the webhook',
  exportReceipt: 'Store the receipt',
  /** Its line names what it writes. */
  write: undefined,
};
export type ReconcileName = keyof typeof RECONCILES;
export type ActivityName = keyof typeof ACTIVITIES;
