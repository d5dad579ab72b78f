export { unjoinCluster } from './unjoin-cluster.js';
