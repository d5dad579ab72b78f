import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex } from '@noble/hashes/utils';

/** The same for the same set of strings, in any order. */
export function digestOf(parts: Iterable<string>): string {
  return bytesToHex(sha256(JSON.stringify([...parts].sort()))).slice(0, 16);
}

export function teardownIdPrefix(kind: string, name: string): string {
  return `${kind}-${name.replace(/[^a-zA-Z0-9.-]/g, '_').slice(0, 100)}-`;
}

/** One id per object: a new cluster under an old name gets another. */
export function teardownId(kind: string, hubId: string, target: { name: string; uid: string }): string {
  return teardownIdPrefix(kind, target.name) + digestOf([`${hubId}/${target.uid}`]).slice(0, 8);
}
