import type { ReactNode } from 'react';
import type { Reference } from '../api/types.js';

export function describe({ kind, namespace, name, cluster }: Reference): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}${cluster ? ` in ${cluster}` : ''}`;
}

export function ObjectName({ object: { kind, namespace, name, cluster } }: { object: Reference }): ReactNode {
  return (
    <bdi className="object">
      <span>{kind}</span> {namespace && <span>{namespace}/</span>}
      <strong>{name}</strong>
      {cluster && <span> in {cluster}</span>}
    </bdi>
  );
}

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${count.toLocaleString()}\u00a0${count === 1 ? one : many}`;
