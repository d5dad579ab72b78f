import type { ReactNode } from 'react';
import type { PlanView } from '../api/types.js';
import { FlowPicture } from './flow.js';
import { AtAGlance, LossCard } from './loss.js';
import { Notice } from './notice.js';
import { Section } from './page.js';
import { Timeline } from './roll.js';
import { FoldedLists } from './rows.js';
import { Tree } from './tree.js';

export function PlanSummary({ plan: { summary } }: { plan: PlanView }): ReactNode {
  return summary.map((line) => <p key={line}>{line}</p>);
}

export function Plan({ plan }: { plan: PlanView }): ReactNode {
  const { listings, flow, tree, clusters } = plan;
  const losses = [...plan.certain, ...plan.foreseen];
  return (
    <>
      <Section title="What may be lost">
        {losses.length > 1 && <AtAGlance losses={losses} />}
        {losses.map((loss) => (
          <LossCard key={loss.name} loss={loss} />
        ))}
        {losses.length === 0 && <Notice tone="info" title="The plan foresees no outage and no loss of data." />}
      </Section>
      <Section title="What happens">
        <div className="muted">
          <PlanSummary plan={plan} />
        </div>
        {flow && <FlowPicture flow={flow} phase="planned" />}
        {clusters && <Timeline clusters={clusters} />}
        {tree && <Tree nodes={tree} />}
        {listings.length > 0 && <FoldedLists listings={listings} />}
        {listings.length === 0 && !clusters && <p className="muted">The plan lists no object.</p>}
      </Section>
    </>
  );
}
