export { listLimit, Records, type Snapshot } from '../activities/records.js';
