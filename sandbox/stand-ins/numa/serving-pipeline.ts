import { isDeleting } from '../runtime/objects.js';
import { bufferJob, startCleanup } from './buffer-jobs.js';
import { BUFFER_SERVICE, type Flow, PIPELINE, serviceNameIn, SERVING_PIPELINE } from './kinds.js';
import { SERVING_FINALIZER, SERVING_NAME } from './marks.js';
import type { Operator } from './operator.js';

/** Stands in for Numaflow's ServingPipeline controller, whose finalizer neither drains nor awaits its Pipeline. */
export function startServingPipelines(operator: Operator): void {
  operator.control<Flow>(SERVING_PIPELINE, async (serving) => {
    const { pipeline: spec = {} } = serving.spec;
    if (isDeleting(serving)) {
      if (!serving.metadata.finalizers.includes(SERVING_FINALIZER)) return;
      if (operator.named(serving, BUFFER_SERVICE, serviceNameIn(spec)))
        await startCleanup(operator, serving, SERVING_NAME);
      return operator.release(serving, SERVING_FINALIZER);
    }
    const name = `s-${serving.metadata.name}`;
    await operator.ensure(await operator.hold(serving, SERVING_FINALIZER), [
      bufferJob(serving, SERVING_NAME, 'cre'),
      { ...PIPELINE, name, spec },
    ]);
    const child = operator.named<Flow>(serving, PIPELINE, name);
    if (child) await operator.store<Flow>(PIPELINE).update(child, (draft) => (draft.spec = spec));
  });
}
