import type { ReactNode } from 'react';
import type { Pages } from '../api/queries.js';
import { Button } from './button.js';

export function More({ pages }: { pages: Pages<unknown> }): ReactNode {
  if (!pages.hasNextPage) return null;
  return (
    <div className="more">
      <Button small isPending={pages.isFetchingNextPage} onPress={() => void pages.fetchNextPage()}>
        Show more
      </Button>
    </div>
  );
}
