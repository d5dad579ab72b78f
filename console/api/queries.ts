import {
  type InfiniteData,
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  type UseInfiniteQueryResult,
  useMutation,
  useQuery,
  type UseQueryResult,
} from '@tanstack/react-query';
import { useRef } from 'react';
import { type ApiError, request, withQuery } from './request.js';
import { endSession } from './session.js';

declare module '@tanstack/react-query' {
  interface Register {
    defaultError: ApiError;
  }
}

/** How often a screen asks again. A hidden tab asks for nothing, and asks at once when it is shown. */
export const EVERY = { run: 1000, list: 2000, hub: 5000 };
const [ANSWER_WITHIN_MS, RETRY_MS] = [30_000, 2000];

const onError = (error: ApiError): void => void (error.status === 401 && endSession());

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError }),
  mutationCache: new MutationCache({ onError }),
  // The server may be on this very machine, so the browser's idea of being offline says nothing.
  defaultOptions: { queries: { retry: false, networkMode: 'always' }, mutations: { networkMode: 'always' } },
});

function get<T>(to: string, signal: AbortSignal): Promise<T> {
  return request<T>('GET', to, undefined, AbortSignal.any([signal, AbortSignal.timeout(ANSWER_WITHIN_MS)]));
}

function intervalOf(error: ApiError | null, everyMs: number | false): number | false {
  return error ? error.isPassing && RETRY_MS : everyMs;
}

/** With `keepsLast`, the last answer stays on screen while that to another query is on its way. */
export function usePolled<T>(
  to: string,
  everyMs: number | ((data?: T) => number | false),
  { keepsLast = false } = {},
): UseQueryResult<T> {
  return useQuery({
    placeholderData: keepsLast ? keepPreviousData : undefined,
    queryKey: [to],
    queryFn: ({ signal }) => get<T>(to, signal),
    refetchInterval: ({ state }) =>
      intervalOf(state.error, typeof everyMs === 'number' ? everyMs : everyMs(state.data)),
  });
}

/** A POST that only reads. It is made once. */
export function useReading<T>(to: string, body: object): UseQueryResult<T> {
  const queryFn = ({ signal }: { signal: AbortSignal }): Promise<T> => request<T>('POST', to, body, signal);
  return useQuery({ queryKey: [to, body], queryFn, staleTime: 'static', gcTime: 0 });
}

export interface Page<T> {
  items: T[];
  next: string | null;
}
export type Pages<T> = UseInfiniteQueryResult<InfiniteData<Page<T>>>;

export function usePages<T>(
  to: string,
  query: Record<string, string | undefined>,
  { everyMs = false, enabled = true }: { everyMs?: number | false; enabled?: boolean } = {},
): Pages<T> {
  return useInfiniteQuery({
    queryKey: [to, query],
    queryFn: ({ signal, pageParam: cursor }) => get<Page<T>>(withQuery(to, { ...query, cursor }), signal),
    initialPageParam: '',
    getNextPageParam: ({ next }) => next,
    refetchInterval: ({ state }) => intervalOf(state.error, everyMs),
    enabled,
  });
}

export const itemsOf = <T>({ pages }: InfiniteData<Page<T>>): T[] => pages.flatMap(({ items }) => items);

export interface Action<Input, Result> {
  run: (input: Input) => void;
  reset: () => void;
  isPending: boolean;
  error: ApiError | null;
  data?: Result;
  input?: Input;
}

/** A request that a person makes. A second press does nothing while the first is under way. */
export function useAction<Input, Result>(
  send: (input: Input) => Promise<Result>,
  onDone?: (result: Result) => void,
): Action<Input, Result> {
  const isBusy = useRef(false);
  const { mutate, reset, isPending, error, data, variables } = useMutation({
    mutationFn: send,
    onSuccess: onDone,
    onSettled() {
      isBusy.current = false;
      void queryClient.invalidateQueries();
    },
  });
  function run(input: Input): void {
    if (isBusy.current) return;
    isBusy.current = true;
    mutate(input);
  }
  return { run, reset, isPending, error, data, input: variables };
}
