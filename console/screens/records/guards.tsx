import type { ReactNode } from 'react';
import { EVERY, usePolled } from '../../api/queries.js';
import { path, post } from '../../api/request.js';
import { useServer } from '../../api/session.js';
import type { StartRequest, Teardown } from '../../api/types.js';
import { ConfirmButton } from '../../parts/confirm.js';
import { Check, Choice, Field, ReasonField, type Values } from '../../parts/fields.js';
import { describe, ObjectName } from '../../parts/names.js';
import { Badge } from '../../parts/notice.js';
import { Page } from '../../parts/page.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Steady } from '../../parts/steady.js';
import { Ago } from '../../parts/time.js';

function place({ type = '', everywhere, ...rest }: Values): Promise<unknown> {
  return post('/v1/teardowns', {
    kind: 'guard',
    type,
    ...rest,
    ...(everywhere && { allNamespaces: true }),
  } satisfies StartRequest);
}

export function Guards(): ReactNode {
  const guards = usePolled<{ items: Teardown[] }>('/v1/guards', EVERY.list);
  const { hubs, rolesByHub, caller } = useServer();
  const mine = hubs.filter((hub) => rolesByHub[hub]?.includes('request') && rolesByHub[hub].includes('approve'));
  const placing = mine.length > 0 && (
    <ConfirmButton look="primary" label="Place a guard…" title="Place a guard" verb="Place it" send={place}>
      <p>When anyone deletes such an object, what depends on it is deleted first. You approve those plans now.</p>
      <Choice name="hub" label="Hub" options={mine.map((it) => [it, it])} />
      <Field name="type" label="Objects" placeholder="namespace/shop" help="TYPE or TYPE/NAME." isRequired />
      <Field name="namespace" label="Their namespace" />
      <Check name="everywhere">In every namespace</Check>
      <Field name="selector" label="Selector" />
      <ReasonField />
    </ConfirmButton>
  );
  return (
    <Page
      title="Guards"
      lead="A guard holds objects, so that anyone's delete of them becomes an ordered cascade."
      actions={placing}
    >
      <Loaded query={guards} what="the guards">
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="No guards">Placing one takes the roles request and approve.</Empty>
          ) : (
            <Steady items={items} keyOf={({ run }) => run}>
              {(places) => (
                <ul className="card flush rows">
                  {places.map(({ key, item: guard, isGone }) => {
                    const { run, target, hub, steps, blockers, cancel, requestedBy, startedAt } = guard;
                    const held = steps.findLast(({ progress }) => progress)?.progress?.done ?? 0;
                    return (
                      <li key={key} className={isGone ? 'gone' : undefined}>
                        <div>
                          <p className="tags">
                            <ObjectName object={target} />
                            {isGone || cancel ? (
                              <Badge>{isGone ? 'Lifted' : 'Being lifted'}</Badge>
                            ) : (
                              <Badge tone={blockers[0] ? 'warn' : 'good'}>{held} guarded</Badge>
                            )}
                          </p>
                          <p className="muted">
                            {hub} · <bdi>{requestedBy}</bdi> · <Ago at={startedAt} />
                          </p>
                          {blockers[0] && <p>{`${blockers[0].message}. ${blockers[0].remedy}`}</p>}
                        </div>
                        {(rolesByHub[hub] ?? caller.roles).includes('approve') && !isGone && (
                          <ConfirmButton
                            small
                            danger
                            label="Lift"
                            aria-label={`Lift the guard on ${describe(target)}`}
                            title={`Lift the guard on ${describe(target)}?`}
                            verb="Lift it"
                            send={(values) => post(path`/v1/teardowns/${run}/cancel`, values)}
                          >
                            <p>Its holds are removed. A delete of these objects then passes no gate.</p>
                            <ReasonField />
                          </ConfirmButton>
                        )}
                      </li>
                    );
                  })}
                </ul>
              )}
            </Steady>
          )
        }
      </Loaded>
    </Page>
  );
}
