import { Component, type ReactNode } from 'react';
import { Button } from '../parts/button.js';
import { Notice } from '../parts/notice.js';

/** A page that stays open while the server is upgraded may get an answer that it cannot show. */
export class Boundary extends Component<{ children: ReactNode }, { hasFailed: boolean }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError(): { hasFailed: boolean } {
    return { hasFailed: true };
  }

  override render(): ReactNode {
    if (!this.state.hasFailed) return this.props.children;
    return (
      <Notice tone="bad" title="This page cannot be shown" live>
        <p>The server may have been upgraded. If a reload does not help, it is a fault in unmoor.</p>
        <Button onPress={() => location.reload()}>Reload</Button>
      </Notice>
    );
  }
}
