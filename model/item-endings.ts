import { shortened } from './text.js';

// How a batch or sweep ends when some of its teardowns did not complete.

interface Ending {
  code: string;
  message: string;
}

const CAUSES_SHOWN = 3;

/** Each cause is "what: why". */
export function itemsFailed(causes: string[]): Ending {
  const more = causes.length > CAUSES_SHOWN ? [`${causes.length - CAUSES_SHOWN} more failed.`] : [];
  const shown = causes.slice(0, CAUSES_SHOWN).map((cause) => shortened(cause, 300));
  return { code: 'ItemsFailed', message: [...shown, ...more].join(' ') };
}

export function itemsCancelled(names: string[]): Ending {
  return { code: 'ItemsCancelled', message: `It was cancelled for ${shortened(names.join(', '), 500)}.` };
}
