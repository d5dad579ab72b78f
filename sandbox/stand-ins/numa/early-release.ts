import { isDeleting } from '../runtime/objects.js';
import { BUFFER_SERVICE, SERVICE_ROLLOUT } from './kinds.js';
import { NUMAPLANE_FINALIZER, PARENT_ROLLOUT } from './marks.js';
import type { Operator } from './operator.js';

/**
 * Gives the symptom seen in the field, whose cause is not known: an ISBServiceRollout loses Numaplane's finalizer as
 * soon as its services have been asked to go. It works beside the real Numaplane too.
 */
export function startEarlyRelease(operator: Operator, isOn: () => boolean): void {
  operator.control(SERVICE_ROLLOUT, async (rollout) => {
    if (!isOn() || !isDeleting(rollout)) return;
    const { namespace, name } = rollout.metadata;
    const services = await operator.api.list(BUFFER_SERVICE, { namespace, labelSelector: `${PARENT_ROLLOUT}=${name}` });
    return services.every(isDeleting) ? operator.release(rollout, NUMAPLANE_FINALIZER) : 'again';
  });
}
