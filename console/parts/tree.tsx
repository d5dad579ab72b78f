import type { ReactNode } from 'react';
import type { TreeNode } from '../api/types.js';
import { Command } from './command.js';
import { ObjectName } from './names.js';
import { Badge, type Tone } from './notice.js';

const STATES: Partial<Record<NonNullable<TreeNode['state']>, [Tone, string]>> = {
  cause: ['bad', 'Root cause'],
  waiting: ['warn', 'Waits'],
  deleted: ['good', 'Deleted'],
  kept: ['plain', 'Kept'],
};

/** Each node is followed by those below it. */
function Branches({ nodes }: { nodes: TreeNode[] }): ReactNode {
  const top = nodes[0]?.depth ?? 0;
  const starts = nodes.flatMap(({ depth }, index) => (depth <= top ? [index] : []));
  if (starts.length === 0) return null;
  return (
    <ul>
      {starts.map((start, index) => {
        const { object, text, state, advice, line } = nodes[start] as TreeNode;
        const [tone, word] = (state && STATES[state]) ?? [];
        return (
          <li key={start}>
            <div className={`node ${state ?? ''}`}>
              <p className="tags">
                {object && <ObjectName object={object} />}
                {word && <Badge tone={tone}>{word}</Badge>}
              </p>
              {text && <p className="muted">{text}</p>}
              {advice && <p>{advice}</p>}
              {line && <Command line={line} />}
            </div>
            <Branches nodes={nodes.slice(start + 1, starts[index + 1])} />
          </li>
        );
      })}
    </ul>
  );
}

export function Tree({ nodes }: { nodes: TreeNode[] }): ReactNode {
  return (
    <div className="card tree">
      <Branches nodes={nodes} />
    </div>
  );
}
