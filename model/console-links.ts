import type { Notice } from './notice.js';
import { slackText } from './text.js';

/** A teardown's page in the console at that URL. */
export function pageOf(consoleUrl: string, id: string, view?: 'gate'): string {
  return `${consoleUrl}/runs/${encodeURIComponent(id)}${view ? `/${view}` : ''}`;
}

/** The workflow that made the notice does not know the URL, as its history holds none. */
export function withLink(notice: Notice, consoleUrl?: string): Notice & { url?: string } {
  if (!consoleUrl) return notice;
  const url = pageOf(consoleUrl, notice.teardown.id, notice.event === 'gate' ? 'gate' : undefined);
  return { ...notice, url, text: `${notice.text}\n<${slackText(url)}>` };
}
