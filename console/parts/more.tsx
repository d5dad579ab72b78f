import type { ComponentProps, ReactNode } from 'react';
import type { Pages } from '../api/queries.js';
import { Button } from './button.js';

/** The button under a list that shows only its beginning. */
export function MoreButton(props: ComponentProps<typeof Button>): ReactNode {
  return (
    <div className="more">
      <Button small {...props} />
    </div>
  );
}

export function More({ pages }: { pages: Pages<unknown> }): ReactNode {
  if (!pages.hasNextPage) return null;
  return (
    <MoreButton isPending={pages.isFetchingNextPage} onPress={() => void pages.fetchNextPage()}>
      Show more
    </MoreButton>
  );
}
