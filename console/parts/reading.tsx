import type { UseQueryResult } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Button } from './button.js';
import { Failure, Loading } from './states.js';

/** A search of the hub, which costs too much to poll. It says how old it is, and is made again on request. */
export function Reading<T>({
  query,
  what,
  children,
}: {
  query: UseQueryResult<T>;
  what: string;
  children: (data: T) => ReactNode;
}): ReactNode {
  const { data, error, dataUpdatedAt, isFetching, refetch } = query;
  if (data === undefined && !error) return <Loading what={what} />;
  return (
    <>
      <div className="toolbar">
        {data !== undefined && <p className="muted">As it was at {new Date(dataUpdatedAt).toLocaleTimeString()}.</p>}
        <Button small isPending={isFetching} onPress={() => void refetch()}>
          Look again
        </Button>
      </div>
      {error ? <Failure error={error} /> : children(data as T)}
    </>
  );
}
