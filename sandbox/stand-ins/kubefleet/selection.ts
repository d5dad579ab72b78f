import { groupOf, type Kind } from '../../../model/reference.js';
import { CRD } from '../runtime/definitions.js';
import { isDeleting, keyOf, matchesLabels, without } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import type { Hub } from './hub.js';
import { kindOf, type Manifest, type Placement, type Resource, type ResourceSelector } from './kinds.js';
import { isReserved } from './names.js';

const NEVER_PLACED = ['Event', 'Lease', 'Pod', 'Endpoints', 'EndpointSlice', 'ControllerRevision'];
const APPLIED_FIRST = ['Namespace', CRD.kind];

/** Which of the hub's objects a placement selects. */
export class Selection {
  private namespacedKinds: Kind[] = [];

  private constructor(private readonly hub: Hub) {}

  static async watch(hub: Hub): Promise<Selection> {
    const selection = new Selection(hub);
    await selection.discover();
    const queue = new WorkQueue('discovery', () => selection.discover());
    hub.resources.of(CRD).onChange(() => queue.addAfter('kinds', 200));
    return selection;
  }

  /** Hears of any change to an object that could be selected. */
  onChange(listener: () => void): void {
    this.hub.resources.onChange(({ metadata }) => {
      if (!isReserved(metadata.namespace ?? metadata.name)) listener();
    });
  }

  async manifestsOf({ metadata, spec }: Placement): Promise<Manifest[]> {
    const selected = await Promise.all(spec.resourceSelectors.map((it) => this.select(it, metadata.namespace)));
    const rank = (it: Resource): string =>
      `${Number(!APPLIED_FIRST.includes(it.kind))} ${it.kind} ${keyOf(it.metadata)}`;
    return [...new Set(selected.flat())]
      .filter(isPlaceable)
      .sort((a, b) => rank(a).localeCompare(rank(b)))
      .map(toManifest);
  }

  private async select(selector: ResourceSelector, namespace?: string): Promise<Resource[]> {
    const { name, labelSelector = {}, selectionScope } = selector;
    // Fails for a kind that is not served, whose store would never fill.
    await this.hub.api.discovery.resourceOf(kindOf(selector));
    const matches = (await this.objectsOf(kindOf(selector), namespace)).filter(({ metadata }) =>
      name ? metadata.name === name : matchesLabels(labelSelector, metadata.labels),
    );
    if (selector.kind !== 'Namespace') return matches;
    const namespaces = matches.filter((it) => !isDeleting(it) && !isReserved(it.metadata.name));
    if (selectionScope === 'NamespaceOnly') return namespaces;
    const contents = namespaces.flatMap((it) =>
      this.namespacedKinds.map((kind) => this.objectsOf(kind, it.metadata.name)),
    );
    return [...namespaces, ...(await Promise.all(contents)).flat()];
  }

  private async objectsOf(kind: Kind, namespace?: string): Promise<Resource[]> {
    const store = this.hub.resources.of(kind);
    await store.filled;
    return store.all().filter(({ metadata }) => metadata.namespace === namespace);
  }

  private async discover(): Promise<void> {
    const { resources } = await this.hub.api.discovery.catalogue();
    this.namespacedKinds = resources.filter(
      (it) =>
        it.namespaced &&
        it.verbs.includes('watch') &&
        !NEVER_PLACED.includes(it.kind) &&
        !/fleet|x-k8s/.test(groupOf(it)),
    );
    for (const kind of this.namespacedKinds) this.hub.resources.of(kind);
  }
}

function isPlaceable(object: Resource): boolean {
  const builtIn = ['ServiceAccount default', 'ConfigMap kube-root-ca.crt'].includes(
    `${object.kind} ${object.metadata.name}`,
  );
  return !isDeleting(object) && !builtIn && object.type !== 'kubernetes.io/service-account-token';
}

function toManifest({
  metadata: { name, namespace, labels, annotations },
  status: _status,
  ...fields
}: Resource): Manifest {
  const spec =
    fields.kind === 'Service' && fields.spec?.clusterIP !== 'None'
      ? without(fields.spec ?? {}, ['clusterIP', 'clusterIPs'])
      : fields.spec;
  return { ...fields, spec, metadata: { name, namespace, labels, annotations } };
}
