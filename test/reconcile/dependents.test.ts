import { type PartialObject, referenceTo } from '../../kube/objects.js';
import { dependentsOf } from '../../reconcile/member/dependents.js';
import { behindHeldOwners } from '../../reconcile/stuck.js';
import { objectOf } from './objects.js';

const ownedBy = (...owners: PartialObject[]) => ({ ownerReferences: owners.map((owner) => referenceTo(owner)) });
const deployment = (name: string) => objectOf('apps/v1/Deployment', name);
const replicaSet = (name: string, ...owners: PartialObject[]) =>
  objectOf('apps/v1/ReplicaSet', name, ownedBy(...owners));
const pod = (...owners: PartialObject[]) => objectOf('v1/Pod', 'pod', ownedBy(...owners));

const [web, other] = [deployment('web'), deployment('other')];
const set = replicaSet('web-5d9', web);
const namesake = replicaSet('web-admin-5d9', deployment('web-admin'));
const kinds = new Set(['apps/Deployment', 'apps/ReplicaSet', '/Pod']);
const found = (objects: PartialObject[], roots: PartialObject[], departed: PartialObject[]) =>
  dependentsOf(
    { objects, kinds, gaps: [] },
    roots,
    departed.map((object) => referenceTo(object)),
  ).map(({ metadata }) => metadata.name);

test.each<[string, PartialObject[], string[]]>([
  ['its descendants, in any order', [pod(set), set], ['pod', 'web-5d9']],
  ['a Pod whose owners all go', [set, pod(set, web)], ['web-5d9', 'pod']],
  ['no Pod that has another living owner', [set, other, pod(set, other)], ['web-5d9']],
  ['no Pod without an owner', [pod()], []],
  ['no Pod whose other owner could not be looked for', [pod(web, objectOf('example.com/v1/App', 'app'))], []],
  ['no cycle of owners', [replicaSet('a', replicaSet('b')), replicaSet('b', replicaSet('a'))], []],
  ['nothing that owns itself', [replicaSet('a', replicaSet('a'))], []],
])('a Deployment takes along %s', (_, objects, names) => expect(found([web, ...objects], [web], [])).toEqual(names));

test.each<[string, PartialObject[], string[]]>([
  ['its ReplicaSet and Pod', [set, pod(set)], ['web-5d9', 'pod']],
  ['a Pod whose ReplicaSet is already gone', [pod(set)], ['pod']],
  ['no Pod of a living Deployment with a like name', [deployment('web-admin'), namesake, pod(namesake)], []],
  ['no Pod of a name that merely starts alike', [pod(replicaSet('website-5d9'))], []],
  ['no Pod in another namespace', [objectOf('v1/Pod', 'pod', { ...ownedBy(set), namespace: 'blog' })], []],
  ['nothing of a new Deployment with its name', [web, set, pod(set)], []],
])('a departed Deployment leaves to wait for %s', (_, objects, names) => {
  expect(found(objects, [], [web])).toEqual(names);
});

const deleted = (object: PartialObject, ...finalizers: string[]) => ({
  ...object,
  metadata: { ...object.metadata, deletionTimestamp: '2026-01-01T00:00:00Z', finalizers },
});

test.each<[string, PartialObject[], string[]]>([
  ['what is below an owner that a finalizer keeps', [deleted(web, 'a.io/b'), set, pod(set)], ['web-5d9', 'pod']],
  ['nothing that its owner waits for', [deleted(web, 'a.io/b', 'foregroundDeletion'), set, pod(set)], []],
  ['no Pod that has been deleted itself', [deleted(web, 'a.io/b'), set, deleted(pod(set))], ['web-5d9']],
  ['nothing whose owner has gone', [set, pod(set)], []],
])('a blocker names only the owner of %s', (_, objects, names) => {
  expect([...behindHeldOwners(objects)].map(({ metadata }) => metadata.name)).toEqual(names);
});
