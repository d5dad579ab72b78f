import type { UseQueryResult } from '@tanstack/react-query';
import { LoaderCircle, WifiOff } from 'lucide-react';
import { createContext, type ReactNode, use } from 'react';
import type { ApiError } from '../api/request.js';
import { Notice } from './notice.js';
import { useNow } from './time.js';

/** After a sleep, or while a request hangs, no error says that the data is old. */
const OLD_AFTER_MS = 12_000;

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <p className="loading" role="status">
      <LoaderCircle aria-hidden size={18} className="spin" />
      Loading {what}…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <p className="strong">{title}</p>
      <p>{children}</p>
    </div>
  );
}

function adviceOn({ status, isPassing }: ApiError, retries?: boolean): string | undefined {
  if (isPassing) return retries ? 'This page keeps trying.' : 'Try again in a moment.';
  if (status === 403) return 'Ask someone who has the right, or whoever runs unmoor to grant it.';
  return status === 404 ? 'Check the name, or the link that led here.' : undefined;
}

export function Failure({ error, retries }: { error: ApiError; retries?: boolean }): ReactNode {
  const advice = adviceOn(error, retries);
  return (
    <Notice tone="bad" title={error.isPassing ? 'That failed' : 'That was refused'} live>
      <p>
        {error.message} <code>{error.code}</code>
      </p>
      {advice && <p>{advice}</p>}
    </Notice>
  );
}

const Live = createContext(true);
/** Whether what is on screen is current. Nothing is decided on anything else. */
export const useIsLive = (): boolean => use(Live);

interface Props<T> {
  query: Pick<UseQueryResult<T>, 'data' | 'error' | 'dataUpdatedAt' | 'isPlaceholderData'>;
  what: string;
  /** It cannot change any more, so it has no age. */
  isFinal?: boolean;
  children: (data: T) => ReactNode;
}

/** A polled query in each of its states. Old data stays readable, and never looks live. */
export function Loaded<T>({ query, what, isFinal, children }: Props<T>): ReactNode {
  const { data, error, dataUpdatedAt } = query;
  const [now, isWithinLive] = [useNow(1000), useIsLive()];
  if (error && (data === undefined || !error.isPassing)) return <Failure error={error} retries />;
  if (data === undefined) return <Loading what={what} />;
  const isOld = error !== null || (!isFinal && !query.isPlaceholderData && now - dataUpdatedAt > OLD_AFTER_MS);
  return (
    <Live value={isWithinLive && !isOld}>
      {isOld && isWithinLive && (
        <p className="not-live" role="alert">
          <WifiOff aria-hidden size={18} />
          <span>
            <strong>Not live.</strong> {error?.message} This is how it was at{' '}
            {new Date(dataUpdatedAt).toLocaleTimeString()}. The page catches up by itself.
          </span>
        </p>
      )}
      <div className={isOld ? 'stack old' : 'stack'}>{children(data)}</div>
    </Live>
  );
}
