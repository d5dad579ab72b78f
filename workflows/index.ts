export { unjoinBatch } from './unjoin-batch.js';
export { unjoinCluster } from './unjoin-cluster.js';
export { verifyMember } from './verify-member.js';
