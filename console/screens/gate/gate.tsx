import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { GateView, RunView } from '../../api/types.js';
import { Button } from '../../parts/button.js';
import { Confirm, type Question } from '../../parts/confirm.js';
import { AtAGlance, LossCard } from '../../parts/loss.js';
import { describe } from '../../parts/names.js';
import { Notice } from '../../parts/notice.js';
import { Section } from '../../parts/page.js';
import { PlanSummary } from '../../parts/plan.js';
import { Timeline } from '../../parts/roll.js';
import { FoldedLists } from '../../parts/rows.js';
import { pageOf } from '../../parts/run-row.js';
import { Empty, useIsLive } from '../../parts/states.js';
import { Ago } from '../../parts/time.js';
import { Tree } from '../../parts/tree.js';
import { approving, leaving, rejecting } from './answers.js';
import { Growth } from './growth.js';

export function GateTab({ run }: { run: RunView }): ReactNode {
  const { gate, receipt, step } = run;
  // Another opening is another question, so nothing that was begun for the last one carries over.
  if (gate) return <Gate key={`${gate.name} ${gate.openedAt}`} run={run} gate={gate} />;
  const approvals = receipt.listings.find(({ name }) => name === 'receipt.approvals');
  const isPlanning = step?.name === 'plan' && !approvals;
  return (
    <>
      <div role="status">
        <Empty title={isPlanning ? 'The plan is being made' : 'No gate is open'}>
          {run.endedAt ? (
            <Link href={pageOf(run.run, 'receipt')}>Read the receipt</Link>
          ) : (
            <>
              If one opens, it shows here. <Link href={pageOf(run.run)}>Follow the run</Link>
            </>
          )}
        </Empty>
      </div>
      {approvals && (
        <Section title="Answers so far">
          <FoldedLists listings={[approvals]} isOpen />
        </Section>
      )}
    </>
  );
}

function Gate({ run, gate }: { run: RunView; gate: GateView }): ReactNode {
  const { may, plan } = run;
  const { losses, foreseen, rest, parted, expiresAt } = gate;
  const [seen, setSeen] = useState(gate);
  // A question holds the digest that was on screen when it was put.
  const [question, setQuestion] = useState<Question>();
  const hasGrown =
    !gate.accepts.includes(seen.digest) || gate.implied !== seen.implied || (gate.irreversible && !seen.irreversible);
  const isDisabled = !useIsLive() || hasGrown;
  const inParts = parted && !may.objection;
  const isOneObject = losses.length === 1 && losses[0]?.count === 1;
  const button = (label: string, name: string, ask: () => Question): ReactNode => (
    <Button small aria-label={`${label}: ${name}`} isDisabled={isDisabled} onPress={() => setQuestion(ask())}>
      {label}
    </Button>
  );

  return (
    <>
      {hasGrown && <Growth gate={gate} seen={seen} onSeen={() => (setSeen(gate), setQuestion(undefined))} />}
      {may.objection && (
        <Notice tone="info" title="You cannot answer this gate">
          <p>{may.objection}</p>
          <p>
            {may.approvers.length > 0
              ? `Send this page's link to ${may.approvers.join(', or ')}.`
              : "The server's config names nobody else who can."}
          </p>
        </Notice>
      )}
      <Section title={gate.question}>
        {losses.length > 1 && <AtAGlance losses={losses} />}
        {gate.consequences.map((text) => (
          <Notice key={text} tone="warn" title={text} />
        ))}
        {losses.map((loss) => (
          <LossCard
            key={loss.name}
            loss={loss}
            action={
              inParts &&
              losses.length > 1 &&
              button(loss.count > 1 ? `Approve these ${loss.count.toLocaleString()}` : 'Approve this', loss.title, () =>
                approving(run, gate, loss),
              )
            }
            actionsFor={({ object, leavable, ...row }) =>
              object && (
                <>
                  {may.leave && leavable && button('Leave', describe(object), () => leaving(run, object))}
                  {inParts &&
                    loss.count > 1 &&
                    button('Approve', describe(object), () => approving(run, gate, loss, { ...row, object }))}
                </>
              )
            }
          />
        ))}
        {losses.length === 0 &&
          !gate.irreversible &&
          gate.consequences.length === 0 &&
          foreseen.every(({ fate }) => fate === 'asked' || fate === 'caution') && (
            <Notice
              tone="info"
              title={
                foreseen.length > 0
                  ? 'This approval accepts none of the losses below.'
                  : 'This approval accepts no loss.'
              }
            />
          )}
        {gate.name === 'plan' && plan.tree && <Tree nodes={plan.tree} />}
      </Section>
      {foreseen.length > 0 && (
        <Section title="What the plan foresees">
          {foreseen.length > 1 && <AtAGlance losses={foreseen} />}
          {foreseen.map((loss) => (
            <LossCard key={loss.name} loss={loss} />
          ))}
        </Section>
      )}
      {gate.name === 'final' && run.receipt.listings.length > 0 && (
        <Section title="So far">
          <FoldedLists listings={run.receipt.listings} />
        </Section>
      )}
      {rest.length > 0 && (
        <Section title="The rest of the plan">
          <div className="muted">
            <PlanSummary plan={plan} />
          </div>
          {plan.clusters && <Timeline clusters={plan.clusters} />}
          <FoldedLists listings={rest} />
        </Section>
      )}
      <div className={may.objection ? undefined : 'bar'}>
        <p className="muted">
          Digest <code>{gate.digest}</code>
          {expiresAt && (
            <>
              . Without an answer it is rejected <Ago at={expiresAt} />
            </>
          )}
        </p>
        {may.reject && (
          <Button isDisabled={isDisabled} onPress={() => setQuestion(rejecting(run, gate))}>
            Reject
          </Button>
        )}
        {!may.objection && (
          <Button look="primary" isDisabled={isDisabled} onPress={() => setQuestion(approving(run, gate))}>
            {parted && !isOneObject ? 'Approve all' : 'Approve'}
          </Button>
        )}
      </div>
      {question && !hasGrown && <Confirm {...question} onClose={() => setQuestion(undefined)} />}
    </>
  );
}
