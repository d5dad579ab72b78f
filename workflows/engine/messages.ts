import { defaultPayloadConverter, type RawValue, rawValueTypeInfo } from '@temporalio/common';
import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Teardown } from '../../model/teardown.js';

// Anyone can send a signal. Were the SDK to decode data that is no JSON, every task from then on would fail.
const undecoded = { typeInfo: { inputTypes: [rawValueTypeInfo] } };
/** The second argument is added on arrival: whether the signal is signed, or needs no signature. */
type Arguments = [RawValue?, boolean?];
export const approveSignal = defineSignal<Arguments>('approve', undecoded);
export const rejectSignal = defineSignal<Arguments>('reject', undecoded);
export const amendSignal = defineSignal<Arguments>('amend', undecoded);
export const leaveSignal = defineSignal<Arguments>('leave', undecoded);
export const overrideSignal = defineSignal<Arguments>('override', undecoded);
export const skipSignal = defineSignal<Arguments>('skip', undecoded);
export const pauseSignal = defineSignal<Arguments>('pause', undecoded);
export const unpauseSignal = defineSignal<Arguments>('unpause', undecoded);
export const statusQuery = defineQuery<Teardown>('status');

/** Undefined if there is none, or it cannot be decoded. */
export function dataOf(raw?: Pick<RawValue, 'payload'>): unknown {
  try {
    return raw && defaultPayloadConverter.fromPayload(raw.payload);
  } catch {
    return undefined;
  }
}
