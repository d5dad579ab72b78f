import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Teardown } from '../model/teardown.js';

// Anyone can send a signal, so payloads are unknown until they are checked.
export const approveSignal = defineSignal<[unknown]>('approve');
export const rejectSignal = defineSignal<[unknown]>('reject');
export const amendSignal = defineSignal<[unknown]>('amend');
export const statusQuery = defineQuery<Teardown>('status');
