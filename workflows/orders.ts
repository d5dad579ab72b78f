import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  ChildWorkflowCancellationType,
  getExternalWorkflowHandle,
  ParentClosePolicy,
  startChild,
} from '@temporalio/workflow';
import type { Launch, Order } from '../model/report.js';
import { WORKFLOW_TASK_TIMEOUT, WORKFLOW_TYPES } from '../model/request.js';
import { newSummary, SUMMARY_MEMO } from '../model/summary.js';
import { now } from './signals.js';

export async function send({ id, signal, payload }: Order): Promise<void> {
  if (signal === 'start') return launch(id, payload as Launch);
  const teardown = getExternalWorkflowHandle(id);
  // It may have ended meanwhile. The next survey sees what took effect.
  await (signal === 'cancel' ? teardown.cancel() : teardown.signal(signal, payload)).catch(() => undefined);
}

/** A teardown of that id that is already open goes on as it is. */
export async function launch(id: string, { kind, request, brief }: Launch): Promise<void> {
  await startChild(WORKFLOW_TYPES[kind], {
    workflowId: id,
    args: brief ? [request, null, brief] : [request],
    memo: { [SUMMARY_MEMO]: newSummary(id, kind, request, now()) },
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    parentClosePolicy: ParentClosePolicy.ABANDON,
    cancellationType: ChildWorkflowCancellationType.ABANDON,
  }).catch((error: unknown) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
}
