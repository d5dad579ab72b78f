import { msToTs } from '@temporalio/common';
import { Records } from '../../history/records.js';
import { reviewGates } from '../../model/approvals.js';
import { Ledger } from '../../model/ledger.js';
import { requestSchema } from '../../model/request.js';
import { SUMMARY_MEMO } from '../../model/summary.js';
import { absorb, amend, newSummary } from '../../model/transitions.js';

const NOW = '2030-01-31T02:00:00.000Z';
const target = { apiVersion: 'v1', kind: 'Cluster', name: 'member1', uid: 'u' };
const summaryOf = (kind) =>
  newSummary(kind, kind, requestSchema.parse({ by: 'a', hub: { id: 'h', name: 'h' }, target }), NOW);
const payload = (value) => ({
  metadata: { encoding: Buffer.from('json/plain') },
  data: Buffer.from(JSON.stringify(value)),
});

/** The approvals on the receipt of a sweep whose one unjoin had its plan approved by this amendment. */
async function approvalsOfSweep(grant) {
  const [sweep, unjoin, ledger] = [summaryOf('sweep'), summaryOf('unjoin'), new Ledger()];
  ledger.put('damage.plan', { ...target, reason: 'Deleted', message: '', round: 1 });
  amend(unjoin, { by: 'platform', approve: ['plan'], memberKubeconfig: false, ...grant }, NOW);
  reviewGates(unjoin, ledger, NOW);
  const page: any = { revision: 'r', changes: [{ list: 'items', put: [{ id: 'unjoin', target }], drop: [] }] };
  absorb(sweep, new Ledger(), page);

  const eventsOf = (id) =>
    [
      { activityTaskCompletedEventAttributes: { result: { payloads: [payload(page)] } } },
      {
        workflowPropertiesModifiedEventAttributes: {
          upsertedMemo: { fields: { [SUMMARY_MEMO]: payload({ sweep, unjoin }[id]) } },
        },
      },
    ].map((event, index) => ({ ...event, eventId: index + 1, eventTime: msToTs(Date.parse(NOW)) }));
  const getWorkflowExecutionHistory = async ({ execution }) => ({
    history: { events: eventsOf(execution.workflowId) },
    nextPageToken: new Uint8Array(),
  });
  const records = new Records({ options: {}, workflowService: { getWorkflowExecutionHistory } } as any);
  const describe = (id): any => ({ workflowId: id, runId: id });
  records.describe = async (id) => describe(id);
  return (await records.read(describe('sweep'), { withItems: true })).teardown.receipt.approvals;
}

const reason = 'standing approval for env=dev, dead for 1s';

test.each([
  ['one with the code, whatever its words', { standing: true, reason: 'other words' }, ['platform']],
  ['one that an earlier release stored', { authenticatedBy: 'approvals.standing in the config', reason }, ['platform']],
  ["not a person's with the same words", { authenticatedBy: 'local user', reason }, []],
])("a sweep's receipt names the standing approvals of its teardowns: %s", async (_, grant, expected) => {
  const approvals = await approvalsOfSweep(grant);
  expect(approvals.map(({ by }) => by)).toEqual(expected);
  expect(approvals.filter((approval) => 'standing' in approval)).toEqual([]);
});
