import { readRun } from '../../history/read.js';

const EVENTS = {
  started: 'workflowTaskStartedEventAttributes',
  completed: 'workflowTaskCompletedEventAttributes',
  timedOut: 'workflowTaskTimedOutEventAttributes',
  signal: 'workflowExecutionSignaledEventAttributes',
};

test.each([
  ['a running workflow task may hide one', ['started'], true],
  ['one that the task hid is yet to be seen', ['started', 'completed', 'signal'], true],
  ['so is one that a task which timed out had before it', ['signal', 'started', 'timedOut'], true],
  ['the next task sees it', ['started', 'completed', 'signal', 'started', 'completed'], false],
])('of requests, %s', async (_, names, expected) => {
  const eventTime = { nanos: 0 };
  const events = names.map((name, index) => ({ eventId: index + 1, eventTime, [EVENTS[name]]: {} }));
  const getWorkflowExecutionHistory = async () => ({ history: { events }, nextPageToken: new Uint8Array() });

  const run = await readRun({ options: {}, workflowService: { getWorkflowExecutionHistory } } as any, 'id');

  expect(run.hasUnseenRequest || run.mayHideRequest).toBe(expected);
});
