import { evictBindings } from './evict-bindings.js';
import type { Look } from './survey/look.js';
import { findTarget, isIntact } from './target.js';

/** Done when the hub has withdrawn all that it scheduled to the member, orphans included. */
export async function awaitWorkFinalization(look: Look): Promise<boolean> {
  const evicted = await evictBindings(look);
  look.progress = undefined;
  if (!evicted) return false;
  // Those Works go with the cluster, so they are awaited, and the member is checked, in delete-cluster.
  if (look.standing.abandoned || !isIntact(await findTarget(look))) return look.skip();
  return look.hub.finalizeWorks(look);
}
