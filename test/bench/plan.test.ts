import { planOf } from '../../bench/plan.js';
import { judge } from '../../bench/table.js';

const REAL = ['real:10', '--hub', 'h', '--member', 'a=x', '--member', 'b=y', '--karmadactl', 'k'];

test('a real hub is used only when it is named, asked for and agreed to', () => {
  expect(planOf([]).real).toBeUndefined();
  expect(planOf([...REAL.slice(1), '--unjoin-real-members']).real).toBeUndefined();
  expect(() => planOf(['real:10', '--unjoin-real-members'])).toThrow('takes --hub');
  expect(() => planOf(REAL)).toThrow('--unjoin-real-members');
  expect(planOf([...REAL, '--unjoin-real-members']).real.members.map(({ name }) => name)).toEqual(['a', 'b']);
});

test.each(['moon:10', 'lean:0', 'lean:10:karmadactl', '--wave=0'])('%s is refused', (word) => {
  expect(() => planOf([word])).toThrow(/not a|cannot run/);
});

test('a target is met, missed, or not measured', () => {
  const run = (contender, seconds, rest = {}) => ({
    fleet: 'real',
    bindings: 1000,
    wave: '100',
    contender,
    seconds,
    ...rest,
  });
  const ours = run('unmoor', 104, { cpuSeconds: 30, lostCapacity: 0, hubWrites: 2200, hubReads: 200 });
  const verdicts = judge([ours, run('floor', 100, { cpuSeconds: 10 })] as any).map(({ met }) => met);
  expect(verdicts.slice(0, 7)).toEqual([undefined, undefined, false, true, true, false, undefined]);
});
