// Works on the state folder that the last message named, if any.
import { Unmoor } from '../../dist/client/index.js';
import { startServiceLog } from '../../dist/worker/log.js';
import { followTimingsIn } from './timings.mjs';

let unmoor;
startServiceLog('text', console.error);

process.on('disconnect', () => process.exit());
process.on('message', async ({ stateDir }) => {
  await unmoor?.close();
  unmoor = stateDir && new Unmoor({ stateDir, log: console.error, locateCommands: true });
  if (unmoor) followTimingsIn(stateDir);
  await unmoor?.work();
  process.send('done');
});
