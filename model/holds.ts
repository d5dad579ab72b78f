import { digestOf } from './digest.js';

/** A finalizer of unmoor's: a cascade's hold, or a guard's. Its name says whose it is, so that nothing else is edited. */
export interface Hold {
  by: 'hold' | 'guard';
  /** The tags of the Temporal server and of the workflow's id. */
  server: string;
  workflow: string;
}

const HOLD = /^unmoor\.io\/(hold|guard)\.([0-9a-f]{8})\.([0-9a-f]{8})$/;

export function tagOf(id: string): string {
  return digestOf([id]).slice(0, 8);
}

export function finalizerOf(by: Hold['by'], serverId: string, workflowId: string): string {
  return `unmoor.io/${by}.${tagOf(serverId)}.${tagOf(workflowId)}`;
}

export function parseHold(finalizer: string): Hold | undefined {
  const [, by, server = '', workflow = ''] = HOLD.exec(finalizer) ?? [];
  return by === 'hold' || by === 'guard' ? { by, server, workflow } : undefined;
}

/** Those that some controller has to remove. */
export function foreignAmong(finalizers: string[]): string[] {
  return finalizers.filter((finalizer) => !parseHold(finalizer));
}
