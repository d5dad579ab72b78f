import { KubeFleetScenario } from '../support/kubefleet-scenario.js';
import { testEveryPoint } from './campaign.js';
import { dead, live } from './cases-kubefleet.js';
import { Rig } from './rig.js';

// The longest cases have a file of their own, so that they run beside the others.
const rig = new Rig(new KubeFleetScenario({ detached: true }));
for (const subject of [live, dead]) testEveryPoint(rig, subject);
