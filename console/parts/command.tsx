import { Check, Copy } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import { Button } from './button.js';

export function Command({ line }: { line: string }): ReactNode {
  const code = useRef<HTMLElement>(null);
  const [done, setDone] = useState<{ line: string; what: string }>();
  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(line);
      setDone({ line, what: 'Copied' });
    } catch {
      // A page on plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code.current as HTMLElement);
      setDone({ line, what: 'Selected' });
    }
  }
  const what = done?.line === line ? done.what : undefined;
  return (
    <div className="command">
      <code ref={code}>{line}</code>
      <Button small onPress={() => void copy()}>
        {what ? <Check aria-hidden size={14} /> : <Copy aria-hidden size={14} />}
        <span aria-live="polite">{what ?? 'Copy'}</span>
      </Button>
    </div>
  );
}
