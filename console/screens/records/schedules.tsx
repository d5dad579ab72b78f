import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { EVERY, usePolled } from '../../api/queries.js';
import { path, post, request, withQuery } from '../../api/request.js';
import { useServer } from '../../api/session.js';
import type { NewSchedule, Schedule } from '../../api/types.js';
import { ConfirmButton } from '../../parts/confirm.js';
import { Check, Choice, Field, ReasonField, type Values } from '../../parts/fields.js';
import { counted } from '../../parts/names.js';
import { Badge } from '../../parts/notice.js';
import { Page } from '../../parts/page.js';
import { Empty, Loaded } from '../../parts/states.js';
import { Steady } from '../../parts/steady.js';
import { Ago } from '../../parts/time.js';

const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000, second: 1000 };

function create({ name = '', deletes, ...rest }: Values): Promise<unknown> {
  return post('/v1/schedules', { name, ...rest, delete: deletes !== undefined } satisfies NewSchedule);
}

function cadenceOf({ everyMs = 0, cron, timeZone = 'UTC' }: Schedule): string {
  const [unit = '', size = 1] = Object.entries(UNITS).find(([, ms]) => everyMs % ms === 0) ?? [];
  return cron ? `${cron} (${timeZone})` : `every ${counted(everyMs / size, unit)}`;
}

function effectOf({ options, approve }: Schedule): string {
  if (!options.delete) return 'Only reports';
  return approve.length > 0
    ? `Deletes, with ${approve.join(', ')} approved in advance`
    : 'Deletes once its plan is approved, or under a standing approval';
}

export function Schedules(): ReactNode {
  const schedules = usePolled<{ items: Schedule[] }>('/v1/schedules', EVERY.list);
  const { hubs, rolesByHub, caller } = useServer();
  const mine = hubs.filter((hub) => rolesByHub[hub]?.includes('request'));
  const creating = mine.length > 0 && (
    <ConfirmButton look="primary" label="New schedule…" title="A recurring sweep" verb="Create it" send={create}>
      <Field name="name" label="Name" placeholder="nightly" isRequired />
      <Choice name="hub" label="Hub" options={mine.map((it) => [it, it])} />
      <Field name="cron" label="When" defaultValue="0 3 * * *" help="Five cron fields." isRequired />
      <Field name="timeZone" label="Time zone" defaultValue={Intl.DateTimeFormat().resolvedOptions().timeZone} />
      <Check name="deletes">
        Tear the orphans down. A person approves each plan, but a dead cluster under a standing approval is unjoined
        unasked
      </Check>
      <ReasonField />
    </ConfirmButton>
  );
  return (
    <Page title="Schedules" lead="Sweeps that look for orphans by the clock." actions={creating}>
      <Loaded query={schedules} what="the schedules">
        {({ items }) =>
          items.length === 0 ? (
            <Empty title="No schedules">Creating one takes the role request.</Empty>
          ) : (
            <Steady items={items} keyOf={({ name }) => name}>
              {(places) => (
                <ul className="card flush rows">
                  {places.map(({ key, item, isGone }) => (
                    <li key={key} className={isGone ? 'gone' : undefined}>
                      <Facts schedule={item} isGone={isGone} />
                      {(rolesByHub[item.hub] ?? caller.roles).includes('request') && !isGone && (
                        <Actions schedule={item} />
                      )}
                    </li>
                  ))}
                </ul>
              )}
            </Steady>
          )
        }
      </Loaded>
    </Page>
  );
}

function Facts({ schedule, isGone }: { schedule: Schedule; isGone: boolean }): ReactNode {
  const { name, hub, paused, note, runs, nextRunAt } = schedule;
  return (
    <div>
      <p className="tags">
        <strong>{name}</strong>
        {isGone ? (
          <Badge>Deleted</Badge>
        ) : (
          <Badge tone={paused ? 'warn' : 'good'}>{paused ? 'Paused' : 'Active'}</Badge>
        )}
        <Link href={withQuery('/runs', { kind: 'sweep', search: name })}>{counted(runs, 'run')}</Link>
      </p>
      <p className="muted">
        {hub} · {cadenceOf(schedule)} · {effectOf(schedule)} ·{' '}
        {paused || !nextRunAt ? (
          <bdi>{note}</bdi>
        ) : (
          <>
            next <Ago at={nextRunAt} />
          </>
        )}
      </p>
    </div>
  );
}

function Actions({ schedule }: { schedule: Schedule }): ReactNode {
  const { name, paused } = schedule;
  const verb = paused ? 'Resume' : 'Pause';
  return (
    <div className="actions">
      <ConfirmButton
        small
        label={verb}
        aria-label={`${verb} ${name}`}
        title={`${verb} ${name}?`}
        verb={verb}
        send={(values) => post(path`/v1/schedules/${name}/${verb.toLowerCase()}`, values)}
      >
        <p>{effectOf(schedule)}.</p>
        <ReasonField />
      </ConfirmButton>
      <ConfirmButton
        small
        danger
        label="Delete"
        aria-label={`Delete ${name}`}
        title={`Delete the schedule ${name}?`}
        verb="Delete it"
        send={() => request('DELETE', path`/v1/schedules/${name}`)}
      >
        <p>The records of its sweeps stay.</p>
      </ConfirmButton>
    </div>
  );
}
