import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import type { KubeconfigLookup } from '../../config/known-clusters.js';
import { idleTurnOf } from '../../history/listing.js';
import { storeReceipt } from '../../history/receipt-files.js';
import { Records, type Snapshot } from '../../history/records.js';
import type { HubSettings } from '../../model/config.js';
import { withLink } from '../../model/console-links.js';
import { ITEMS_PER_NOTICE, type Notice, noticeOf } from '../../model/notice.js';
import type { Policy, RunAddress } from '../../model/policy.js';
import { speaksForItself } from '../../model/summary.js';
import { shortenLists } from '../../model/teardown.js';
import { resultFor } from '../../model/wording.js';
import { heartbeating } from '../attempt.js';
import { SearchAttributes } from './search-attributes.js';
import { codeOf, setback } from './setback.js';
import { deliver } from './webhook.js';

/** These take a hub's id, and find its paths, URL and secret through the worker's state folder. */
export interface AuditActivities {
  readPolicy: (hubId: string) => Promise<Policy>;
  announce: (hubId: string, notice: Notice) => Promise<void>;
  announceEnd: (run: RunAddress) => Promise<void>;
  exportReceipt: (run: RunAddress) => Promise<void>;
}

export function createAuditActivities(known: KubeconfigLookup): AuditActivities {
  const attributes = new SearchAttributes();
  const settingsOf = async (hubId: string): Promise<HubSettings | undefined> => {
    const source = await known.find('hubs', hubId).catch(() => undefined);
    if (!source) throw setback("This worker's state folder has no readable record of the hub.");
    return source.settings;
  };

  async function announce(hubId: string, notice: Notice): Promise<void> {
    const { webhook, publicUrl } = (await settingsOf(hubId)) ?? {};
    // A program that reads the teardown answers over HTTP. The text is for people, who have the CLI.
    if (webhook) await deliver(webhook, withLink(resultFor({ wording: 'http', remote: true }, notice), publicUrl));
  }

  return {
    async readPolicy(hubId) {
      const { receipts, expireAfter, webhook } = (await settingsOf(hubId)) ?? {};
      return {
        searchable: (await attributes.areUsable(Context.current().client)) || undefined,
        exportsReceipt: receipts && true,
        expireAfterMs: expireAfter,
        webhook: webhook && { blockedAfterMs: webhook.blockedAfter },
      };
    },
    announce,
    announceEnd: (run) =>
      heartbeating(async () => {
        const { summary, teardown } = ((await settingsOf(run.hubId))?.webhook && (await readEnded(run))) ?? {};
        if (!summary?.ended || !teardown || !speaksForItself(summary)) return;
        await announce(run.hubId, noticeOf('ended', shortenLists(teardown, ITEMS_PER_NOTICE), summary.ended.at));
      }),
    exportReceipt: (run) =>
      heartbeating(async () => {
        const { receipts } = (await settingsOf(run.hubId)) ?? {};
        const { teardown, summary, runId } = (await readEnded(run)) ?? {};
        // Another worker, which has the config, may take the next attempt.
        if (!receipts && summary?.policy?.exportsReceipt)
          throw setback(`This worker has no receipts.folder for the receipt of ${run.id}.`);
        if (!teardown || !runId || !receipts) return;
        try {
          const events = await new Records(Context.current().client).events({ workflowId: run.id, runId });
          await storeReceipt(receipts.folder, { format: 1, ...teardown, exportedAt: new Date().toISOString(), events });
        } catch (error) {
          throw setback(`The receipt of ${run.id} cannot be stored in receipts.folder: ${codeOf(error)}.`);
        }
      }),
  };
}

/** Undefined if the teardown goes on in another run, or was a schedule's turn with nothing to do. It follows a reset. */
async function readEnded({ id, runId }: Omit<RunAddress, 'hubId'>): Promise<Snapshot | undefined> {
  const records = new Records(Context.current().client);
  const unread = (error: unknown): never => {
    throw setback(`The history of ${id} cannot be read: ${codeOf(error)}.`);
  };
  const description = await records.describe(id, runId).catch(unread);
  if (!description)
    throw Object.assign(ApplicationFailure.nonRetryable(`The history of ${id} is gone.`), { stack: '' });
  const resetTo = description.raw.workflowExtendedInfo?.resetRunId;
  if (resetTo) return readEnded({ id, runId: resetTo });
  if (description.status.name === 'CONTINUED_AS_NEW') return undefined;
  if (!description.closeTime) throw setback(`${id} has not ended yet.`);
  const snapshot = await records.read(description, { full: true, withItems: true }).catch(unread);
  return snapshot.teardown.state === 'completed' && idleTurnOf(snapshot.summary) ? undefined : snapshot;
}
