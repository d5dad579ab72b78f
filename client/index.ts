export type { Cause, Explanation } from '../model/explanation.js';
export type { HookPoint, PlannedHook, ShownCall } from '../model/hooks.js';
export type { Blocker, Destination, Entry, PlannedEdit, Risk, StaleSeries } from '../model/lists.js';
export type { Reference } from '../model/reference.js';
export { Refusal } from '../model/refusal.js';
export type { Advance, GateName, UnjoinOptions } from '../model/request.js';
export type { Phase, ShownCluster } from '../model/roll/clusters.js';
export type { Waivable, Waiver } from '../model/safety.js';
export type { Step } from '../model/summary.js';
export type { SweepOptions } from '../model/sweep.js';
export type { Orphan } from '../model/sweep-orphans.js';
export { type GateObject, isOpen, type Teardown, type TeardownState } from '../model/teardown.js';
export type { TeardownEvent } from '../model/timeline.js';
export type { Page } from './api/paging.js';
export type { Unguarded } from './guards.js';
export type { HubLocation, MemberLocation } from './hub-access.js';
export type { ObjectName } from './objects.js';
export type { ReadOptions, Update } from './reader.js';
export { type RemoteOptions, RemoteUnmoor, type TeardownFilter, type UnmoorClient } from './remote/unmoor.js';
export type { Schedule, Schedules } from './schedules.js';
export type { HandSignals } from './signals.js';
export type { OrphanReport } from './sweep.js';
export { type Location, Unmoor, type UnmoorOptions } from './unmoor.js';
export type {
  AnswerInput,
  ApproveInput,
  CancelInput,
  DeleteInput,
  DrainInput,
  GuardInput,
  GuardScope,
  JoinInput,
  LeaveInput,
  OverrideInput,
  PauseInput,
  ReplaceInput,
  ResumeInput,
  RollInput,
  RuleSource,
  ScheduleInput,
  SkipInput,
  SweepInput,
  UncordonInput,
  UnjoinInput,
  UnpauseInput,
  VerifyInput,
  WhyInput,
} from './verbs/index.js';
