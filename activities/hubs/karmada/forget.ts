import { NAMESPACE, referenceTo } from '../../kube/objects.js';
import type { Look } from '../../survey/look.js';
import { executionNamespaceOf } from './names.js';
import { dropHold } from './release.js';
import { awaitWork } from './remove-work.js';
import type { Site } from './site.js';

/** The scheduler skips a Cluster that is being deleted, so the holds that kept it away can go. */
export async function forget(look: Look, site: Site): Promise<boolean> {
  const current = site.cluster(site.name);
  // Whatever names a new cluster of that name is not ours.
  if (current && current.metadata.uid !== look.target.uid) return true;

  const namespace = await look.hub.api.get({ ...NAMESPACE, name: executionNamespaceOf(site.name) });
  if (namespace) {
    for (const work of site.works) awaitWork(look, site, work);
    if (site.works.length === 0) look.waitUntilGone(namespace);
    return false;
  }
  for (const copy of site.copies) {
    if (copy.hold) dropHold(look, site, copy);
    else {
      const remedy = `Check Karmada's scheduler, or remove ${site.name} from the binding.`;
      look.wait({
        object: referenceTo(copy.binding),
        reason: 'StillBound',
        message: `it still names ${site.name}`,
        remedy,
      });
    }
  }
  return site.copies.length === 0;
}
