import { closureAt } from '../../model/calendar.js';
import { proceedSchema } from '../../model/proceed-config.js';

const zone = 'Europe/Berlin';
const windows = (from: string, to: string, ...days: string[]) => ({ windows: [{ days, from, to, zone }] });
const WEEKEND = windows('01:00', '05:00', 'sat', 'sun');
const FRIDAY_NIGHT = windows('22:00', '02:00', 'fri');
const FREEZE = { freezes: [{ from: '2027-11-25', to: '2027-11-30', zone }] };

// In 2027 Berlin's clocks go forward on Sunday 28 March, and back on Sunday 31 October, each at 01:00 UTC.
test.each([
  ['a window opens on the minute', WEEKEND, '2027-01-09T00:00', undefined],
  ['and is closed at its end', WEEKEND, '2027-01-09T04:00', '2027-01-10T00:00'],
  ['after its last day it waits for the next week', WEEKEND, '2027-01-10T04:00', '2027-01-16T00:00'],
  ['in summer it opens an hour earlier', WEEKEND, '2027-07-01T12:00', '2027-07-02T23:00'],
  ['it is an hour shorter when the clocks go forward', WEEKEND, '2027-03-28T03:00', '2027-04-02T23:00'],
  ['and an hour longer when they go back', WEEKEND, '2027-10-31T03:59', undefined],
  [
    'one in the hour that is left out waits a week',
    windows('02:00', '03:00', 'sun'),
    '2027-03-27T12:00',
    '2027-04-04T00:00',
  ],
  ['one over midnight belongs to the day on which it opens', FRIDAY_NIGHT, '2027-01-09T00:30', undefined],
  ['and not to the morning of that day', FRIDAY_NIGHT, '2027-01-08T00:30', '2027-01-08T21:00'],
  ['a whole day has its last minute', windows('00:00', '24:00', 'sun'), '2027-10-31T22:59', undefined],
  ["a freeze begins at its zone's midnight", FREEZE, '2027-11-24T23:00', '2027-11-30T23:00'],
  ['and not before', FREEZE, '2027-11-24T22:59', undefined],
  ['a window in a freeze stays closed', { ...WEEKEND, ...FREEZE }, '2027-11-22T12:00', '2027-12-04T00:00'],
  ['with neither, any time will do', {}, '2027-01-01T00:00', undefined],
])('%s', (_, config, now, opens) => {
  const closure = closureAt(proceedSchema.parse(config), Date.parse(`${now}Z`));
  expect(closure?.opensAt.toJSDate().toISOString().slice(0, 16)).toBe(opens);
});
