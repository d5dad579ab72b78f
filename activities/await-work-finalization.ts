import { evictBindings } from './evict-bindings.js';
import type { Look } from './survey/look.js';

/** Done when the hub has withdrawn all that it scheduled to the member, orphans included. */
export async function awaitWorkFinalization(look: Look): Promise<boolean> {
  const evicted = await evictBindings(look);
  look.progress = undefined;
  return evicted && look.hub.finalizeWorks(look);
}
