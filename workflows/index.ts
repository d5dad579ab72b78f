export { cascadeDelete } from './cascade-delete.js';
export { epilogue } from './epilogue.js';
export { guardObjects } from './guard.js';
export { sweep } from './sweep.js';
export { scheduledSweep } from './sweep-scheduled.js';
export { unjoinBatch } from './unjoin-batch.js';
export { unjoinCluster } from './unjoin-cluster.js';
export { verifyMember } from './verify-member.js';
