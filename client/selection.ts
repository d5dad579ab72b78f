import type { Draft } from '../activities/preview/draft.js';
import { selectorsIn } from '../config/known-clusters.js';
import { referenceTo } from '../kube/objects.js';
import { digestOf, teardownId } from '../model/digest.js';
import { KINDS } from '../model/kinds.js';
import { matcherOf } from '../model/label-selector.js';
import { type Entry, LARGEST_BATCH, type Roster } from '../model/lists.js';
import { deletionMarkOf, onlyByName, type Protected } from '../model/protection.js';
import { Refusal } from '../model/refusal.js';
import { ROLL_OPTIONS, type TeardownRequest, type UnjoinOptions, unjoinOptionsSchema } from '../model/request.js';
import { didYouMean } from '../model/suggest.js';
import type { Summary } from '../model/summary.js';
import { newSummary } from '../model/transitions.js';
import type { MemberCluster } from '../reconcile/adapter/facts.js';
import type { Claim } from '../reconcile/cluster/claim.js';
import { findRemains, isIntact } from '../reconcile/cluster/target.js';
import { locateMember, type ReachedHub, withHub } from './hub-access.js';
import { amendmentOf, metricsOptionsFor, parseInput } from './inputs.js';
import type { ClientFiles } from './protected-by.js';
import { claimOn, withTermsOf } from './take-over.js';
import type { UnjoinInput } from './verbs/index.js';

type Target = TeardownRequest['target'];

export type ClusterVerb = Claim['kind'];

/** What a request about clusters comes to on the hub as it is now. */
export interface Selection {
  kind: ClusterVerb;
  /** The options as they were asked for. */
  options: UnjoinOptions;
  hub: ReachedHub;
  /** What the hub has, or what the selector matches. */
  clusters: MemberCluster[];
  /** A teardown for each target that the hub has. */
  drafts: Draft[];
  /** The names that it does not have. */
  missing: { name: string; refusal: Refusal }[];
  /** The named clusters that the config's `protect` covers. */
  protections: Protected[];
  /** The protected clusters that a selector came upon. */
  leftOut: Entry[];
  batch?: {
    summary: Summary;
    roster: Roster & { withKubeconfig: string[]; ownOptions: Record<string, UnjoinOptions> };
  };
}

/** The verbs that take several clusters, and how a batch's request says which it is. */
const BATCHES: Partial<Record<ClusterVerb, Pick<TeardownRequest, 'each'>>> = { unjoin: {}, drain: { each: 'drain' } };

const badUsage = (message: string): Refusal => new Refusal('BadUsage', message);

function namesOf(kind: ClusterVerb, { cluster, clusters, selector, uid, ...input }: UnjoinInput): string[] {
  const names = [...new Set([...(cluster === undefined ? [] : [cluster]), ...(clusters ?? [])])].sort();
  if ((names.length === 0) === (selector === undefined))
    throw badUsage(`Name the clusters, or give a selector${names.length > 0 ? ', but not both' : ''}.`);
  if (!BATCHES[kind] && names.length !== 1) throw badUsage(`Name one cluster to ${kind}.`);
  // An empty selector matches every cluster.
  if ([...names, selector].some((text) => text?.trim() === '')) throw badUsage('A cluster name or selector is empty.');
  if (names.length !== 1 && (uid !== undefined || amendmentOf(input).memberKubeconfig)) {
    throw badUsage('A UID or a member kubeconfig belongs to one cluster, so it cannot be given for several.');
  }
  return names;
}

function optionsOf(kind: ClusterVerb, input: UnjoinInput): UnjoinOptions {
  const { restore, ...options } = parseInput(unjoinOptionsSchema.omit({ ...ROLL_OPTIONS, keepOld: true }), {
    ...input,
    wave: input.wave?.toString(),
  });
  if (!KINDS[kind].removesMember && (options.keepWorkloads || options.keep !== undefined || options.onlyDead))
    throw badUsage(`--keep, --keep-workloads and --only-dead are for unjoin, not for ${kind}.`);
  if (!KINDS[kind].drainsMember && (options.leave !== undefined || options.movableOnly))
    throw badUsage(`--leave and --movable-only are for drain, not for ${kind}.`);
  return KINDS[kind].returnsMember ? { ...options, restore } : options;
}

/** With `asBatch`, a single name gives a batch too. */
export async function select(
  files: ClientFiles,
  kind: ClusterVerb,
  input: UnjoinInput,
  asBatch = false,
): Promise<Selection> {
  const { selector, uid } = input;
  const { removesMember, returnsMember } = KINDS[kind];
  // Bad input is refused before anything is asked of the hub.
  const [names, asked, amendment] = [namesOf(kind, input), optionsOf(kind, input), amendmentOf(input)];

  return withHub(files, input, async (reached, hub, api) => {
    const options = { ...asked, ...(removesMember && metricsOptionsFor(reached, input)) };
    const clusters = await hub.clusters(selector);
    const known = clusters.map(({ metadata }) => metadata.name);
    const isBatch = asBatch || names.length !== 1;
    const [targets, missing, passedOver]: [Target[], Selection['missing'], Roster['passedOver']] = [[], [], []];
    const [protections, leftOut]: [Protected[], Entry[]] = [[], []];
    const protectorOf = matcherOf(returnsMember ? [] : selectorsIn(reached.source));
    for (const name of selector === undefined ? names : known) {
      const cluster = clusters.find(({ metadata }) => metadata.name === name);
      const current = cluster && { ...referenceTo(cluster), uid: cluster.metadata.uid };
      // What an earlier cluster of the name has left comes first: the new one is removed only by its UID, or afterwards.
      const remains = selector === undefined && removesMember ? await findRemains(api, hub, name, cluster) : undefined;
      const target = [remains, current].find((found) => found && (uid ?? found.uid) === found.uid);
      const detail = cluster ? ` with the UID ${uid}.` : `.${didYouMean(name, known)}`;
      const protector = cluster && target === current ? protectorOf(cluster.metadata.labels) : undefined;
      const mark = removesMember && cluster && isIntact(cluster) && deletionMarkOf(cluster.metadata);
      if (target && protector && selector === undefined)
        protections.push({ object: target, selector: protector, named: true });
      const spared = mark ? `it is protected from deletion by ${mark}` : protector && onlyByName(protector);
      if (!target)
        missing.push({
          name,
          refusal: new Refusal('UnknownTarget', `The hub ${reached.name} has no cluster "${name}"${detail}`),
        });
      else if (spared && selector !== undefined) leftOut.push({ ...target, reason: spared });
      else if (isBatch && options.onlyDead && target === current && cluster?.ready)
        passedOver.push({ ...target, reason: 'it is alive' });
      else targets.push(target);
    }
    if (targets.length > LARGEST_BATCH)
      throw badUsage(`${targets.length} clusters match; a batch takes at most ${LARGEST_BATCH}.`);

    const claimOf = ({ uid }: Target): Claim | undefined =>
      claimOn(clusters.find(({ metadata }) => metadata.uid === uid));
    const summaryOf = (what: ClusterVerb | 'batch', target: Target, batch?: TeardownRequest['batch']): Summary => {
      const request = {
        ...amendment,
        hub: { id: reached.id, name: reached.name },
        target,
        options: withTermsOf(claimOf(target), kind, options, input),
        batch,
        ...(what === 'batch' && BATCHES[kind]),
        ...(selector !== undefined && { bySelector: true }),
      };
      const id = teardownId(what, reached.id, what === 'batch' ? { ...target, name: kind } : target);
      return newSummary(id, what, request, new Date().toISOString());
    };
    // Repeating a command must find its batch, whichever of its clusters are left by then.
    const list = {
      ...hub.clusterKind,
      kind: `${hub.clusterKind.kind}List`,
      name: (selector ?? names.join(',')).slice(0, 200),
    };
    const summary = isBatch
      ? summaryOf('batch', { ...list, uid: digestOf([...names, `-l ${selector} ${options.onlyDead}`]) })
      : undefined;
    const inBatch = summary && { id: summary.id, leaving: options.onlyDead ? [] : targets.map(({ name }) => name) };
    const drafts = targets.map((target): Draft => {
      const draft = { summary: summaryOf(kind, target, inBatch), hub: reached.source };
      const member = locateMember(input, reached.source, target.name);
      draft.summary.request.memberKubeconfig = member !== undefined;
      return { ...draft, member };
    });
    const withKubeconfig = drafts.filter(({ member }) => member).map((draft) => draft.summary.id);
    const items = drafts.map(({ summary: { id, request } }) => ({ id, target: request.target }));
    const ownOptions = drafts
      .filter(({ summary: { request } }) => request.options !== options)
      .map(({ summary: { id, request } }) => [id, request.options] as const);
    return {
      kind,
      options,
      hub: reached,
      clusters,
      drafts,
      missing,
      protections,
      leftOut,
      batch: summary && {
        summary,
        roster: {
          items,
          passedOver: [...leftOut, ...passedOver].slice(0, LARGEST_BATCH),
          withKubeconfig,
          ownOptions: Object.fromEntries(ownOptions),
        },
      },
    };
  });
}
