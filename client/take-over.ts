import { KINDS } from '../model/kinds.js';
import { Refusal } from '../model/refusal.js';
import type { UnjoinOptions } from '../model/request.js';
import type { MemberCluster } from '../reconcile/adapter/facts.js';
import { CLAIM, type Claim, readClaim } from '../reconcile/cluster/claim.js';
import { type HubLocation, withHub } from './hub-access.js';
import type { ClientFiles } from './protected-by.js';
import type { UnjoinInput } from './verbs/index.js';

export function claimOn(cluster?: MemberCluster): Claim | undefined {
  return readClaim(cluster?.metadata.annotations[CLAIM]);
}

/** Forgetting a flag must not delete what the lost teardown was keeping, or start twice what it was stopping first. */
export function withTermsOf(
  claim: Claim | undefined,
  kind: Claim['kind'],
  options: UnjoinOptions,
  given: UnjoinInput,
): UnjoinOptions {
  if (!claim?.terms) return options;
  const { wave, keepWorkloads = false, keep, stopFirst, requireApproval = [], restore, onlyDead = false } = claim.terms;
  const { removesMember, drainsMember, returnsMember } = KINDS[kind];
  if (drainsMember && (keepWorkloads || keep))
    throw new Refusal(
      options.takeOver ? 'BadUsage' : 'Claimed',
      `${claim.teardown} has the cluster and keeps workloads, which a drain cannot. Finish or cancel that.`,
    );
  // A terminated teardown is adopted with no flag, and these hold then too.
  const fates = {
    ...options,
    stopFirst: options.stopFirst ?? stopFirst,
    ...(removesMember && { keepWorkloads: options.keepWorkloads || keepWorkloads, keep: options.keep ?? keep }),
    ...(drainsMember && {
      leave: options.leave ?? claim.terms.leave,
      movableOnly: options.movableOnly ?? claim.terms.movableOnly,
    }),
  };
  if (!options.takeOver) return fates;
  return {
    ...fates,
    wave: given.wave === undefined ? (wave ?? options.wave) : options.wave,
    ...(kind === claim.kind && { requireApproval: [...new Set([...options.requireApproval, ...requireApproval])] }),
    ...(removesMember && { onlyDead: options.onlyDead || onlyDead }),
    ...(returnsMember && { restore: options.restore ?? restore }),
  };
}

/** The cluster that a teardown has claimed, by the marks on the hub alone. */
export function findClaimed(
  files: ClientFiles,
  id: string,
  where: HubLocation,
): Promise<{ cluster: MemberCluster; claim: Claim }> {
  return withHub(files, where, async (reached, hub) => {
    const claimed = (await hub.clusters()).flatMap((cluster) => {
      const claim = claimOn(cluster);
      return claim ? [{ cluster, claim }] : [];
    });
    const found = claimed.find(({ claim }) => claim.teardown === id);
    if (found) return found;
    const others = claimed.slice(0, 10).map(({ claim }) => claim.teardown);
    const hint = others.length > 0 ? `These have one: ${others.join(', ')}.` : 'Repeat its command with --take-over.';
    throw new Refusal('UnknownTeardown', `"${id}" has no claim on a cluster of ${reached.name}. ${hint}`);
  });
}
