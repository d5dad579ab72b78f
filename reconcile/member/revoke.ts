import { hasCode, KubeError } from '../../kube/errors.js';
import { DEPLOYMENT, type PartialObject, referenceTo } from '../../kube/objects.js';
import { protectedBy } from '../../model/kept.js';
import type { Entry, Outcome } from '../../model/lists.js';
import { deletionMarkOf } from '../../model/protection.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Grant } from '../adapter/facts.js';
import { awaitGone } from '../stuck.js';
import { dependentsOf, POD_KINDS } from './dependents.js';
import type { MemberView } from './view.js';

const [INDEPENDENT, CHAINED, LAST] = ['grant', 'grant-chained', 'grant-last'];

/** The links of the chain own each other in the end, so one mark keeps them all. */
export function sparingMarked({ target }: MemberPass, { independent, chain, kept }: Grant): Grant {
  const ofChain = chain.map(({ metadata }) => deletionMarkOf(metadata)).find(Boolean);
  const keep = (object: PartialObject, mark?: string): Entry[] =>
    mark ? [{ ...referenceTo(object, target.name), ...protectedBy(mark) }] : [];
  return {
    independent: independent.filter(({ metadata }) => !deletionMarkOf(metadata)),
    chain: ofChain ? [] : chain,
    kept: [
      ...kept,
      ...independent.flatMap((object) => keep(object, deletionMarkOf(object.metadata))),
      ...chain.flatMap((object) => keep(object, ofChain)),
    ],
  };
}

/** Recorded before any of it goes: the first deletions take away what identifies the rest. */
export function expectRevoked(pass: MemberPass, grant: Grant): void {
  const { independent, chain, kept } = sparingMarked(pass, grant);
  const expect = (stage: string, object: PartialObject): void =>
    pass.expect(stage, referenceTo(object, pass.target.name));
  const goes = (object: PartialObject): boolean => !pass.ledger.find('shared', referenceTo(object, pass.target.name));
  for (const object of independent.filter(goes)) expect(INDEPENDENT, object);
  chain.filter(goes).forEach((object, index) => expect(index === 0 ? LAST : CHAINED, object));
  for (const entry of kept) pass.ledger.put('receipt.kept', entry);
}

export function unrevoked(pass: MemberPass): Outcome[] {
  return pass.expected(INDEPENDENT, CHAINED, LAST);
}

/** Removes what joining left in the member, if need be with the very credentials that this ends. */
export async function revoke(pass: MemberPass): Promise<boolean> {
  if (unrevoked(pass).length === 0) return true;
  try {
    const member = await pass.member();
    if (!member) throw new KubeError(0, 'NoCredentials', `There is no longer a way into ${pass.target.name}`);
    if (!(await remove(pass, member, pass.expected(INDEPENDENT)))) return false;
    return member.usesHubCredentials
      ? await removeOwnCredentials(pass, member)
      : await remove(pass, member, pass.expected(CHAINED, LAST));
  } catch (error) {
    if (!pass.summary.facts.revoking || !hasCode(error, 401, 403)) throw error;
    // 403: the binding is gone. 401: so is the account, which shows that the garbage collector has followed.
    const accountGone = hasCode(error, 401);
    if (accountGone) for (const outcome of pass.expected(CHAINED, LAST)) pass.settle(outcome);
    for (const { object } of pass.expected(CHAINED)) {
      const message = 'its rights are gone, but the member still accepts its token';
      const remedy =
        "An API server remembers a token for about 10 s. After that, check the member's garbage collector.";
      pass.wait({ object, reason: 'TokenStillValid', message, remedy });
    }
    return accountGone;
  }
}

/** Settles what is gone and returns the rest. */
async function remaining(pass: MemberPass, member: MemberView, outcomes: Outcome[]): Promise<PartialObject[]> {
  const left: PartialObject[] = [];
  for (const outcome of outcomes) {
    const object = await member.api.get(outcome.object);
    const runsPods = !object && outcome.object.kind === DEPLOYMENT.kind;
    const pods = runsPods ? dependentsOf(await member.scanKinds([DEPLOYMENT, ...POD_KINDS]), [], [outcome.object]) : [];
    const awaited = pods.filter((pod) => awaitGone(pass, pod, { cluster: member.name }));
    if (object) left.push(object);
    else if (awaited.length === 0) pass.settle(outcome);
  }
  return left;
}

async function remove(pass: MemberPass, member: MemberView, outcomes: Outcome[]): Promise<boolean> {
  for (const object of await remaining(pass, member, outcomes)) {
    if (object.metadata.deletionTimestamp) awaitGone(pass, object, { cluster: member.name });
    else pass.delete(object, member.name);
  }
  return outcomes.every((outcome) => !pass.ledger.find('outcomes', outcome));
}

/** No write can follow the one that revokes us, so that one object is made the owner of the rest. */
async function removeOwnCredentials(pass: MemberPass, member: MemberView): Promise<boolean> {
  const [last] = await remaining(pass, member, pass.expected(LAST));
  if (!last) return remove(pass, member, pass.expected(CHAINED));
  const { apiVersion, kind, metadata } = last;
  const owner = { apiVersion, kind, name: metadata.name, uid: metadata.uid };
  const chained = await remaining(pass, member, pass.expected(CHAINED));
  const unowned = chained.filter((object) => !object.metadata.ownerReferences.some(({ uid }) => uid === owner.uid));
  for (const object of unowned) pass.patch(object, { metadata: { ownerReferences: [owner] } }, member.name);
  if (unowned.length > 0) return false;
  pass.facts.revoking = true;
  return remove(pass, member, pass.expected(LAST));
}
