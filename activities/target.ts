import type { MemberCluster } from './hubs/hub.js';
import type { Look } from './survey/look.js';
import { TeardownFailure } from './survey/observe.js';

/** The very cluster that the teardown began with, if the hub still has it. */
export async function findTarget({ hub, target }: Look): Promise<MemberCluster | undefined> {
  const cluster = await hub.cluster();
  return cluster?.metadata.uid === target.uid ? cluster : undefined;
}

/** Fails the teardown if someone else has removed the cluster, or is removing it. */
export async function livingTarget(look: Look): Promise<MemberCluster> {
  const living = (cluster?: MemberCluster): cluster is MemberCluster =>
    !!cluster && !cluster.metadata.deletionTimestamp;
  const cached = await findTarget(look);
  if (living(cached)) return cached;
  await look.session.refresh();
  const cluster = await findTarget(look);
  if (living(cluster)) return cluster;
  const successor = await look.hub.cluster();
  const what =
    successor && successor.metadata.uid !== look.target.uid ? 'replaced by another cluster of that name' : 'deleted';
  throw new TeardownFailure(
    'TargetGone',
    `${look.target.name} was ${what}, but not by this teardown. The member was not verified.`,
  );
}
