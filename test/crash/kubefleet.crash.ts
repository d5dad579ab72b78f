import { KubeFleetScenario } from '../support/kubefleet-scenario.js';
import { testEveryPoint } from './campaign.js';
import * as cases from './cases-kubefleet.js';
import { Rig } from './rig.js';

const rig = new Rig(new KubeFleetScenario({ detached: true }));
const { live: _live, dead: _dead, ...others } = cases;
for (const subject of Object.values(others)) testEveryPoint(rig, subject);
