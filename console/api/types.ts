// The console's only imports from outside its folder: the types of the API's own schemas.
import type { z } from 'zod';
import type * as requests from '../../client/api/schemas/requests.js';
import type * as responses from '../../client/api/schemas/responses.js';
import type { RunView } from '../../client/api/schemas/views.js';

export type * from '../../client/api/schemas/views.js';

export type Server = z.infer<typeof responses.serverSchema>;
export type Teardown = z.infer<typeof responses.teardownSchema>;
export type History = z.infer<typeof responses.historySchema>;
export type OrphanReport = z.infer<typeof responses.orphanReportSchema>;
export type Schedule = z.infer<typeof responses.scheduleSchema>;
export type ProblemDocument = z.infer<typeof responses.problemSchema>;
export type Reference = RunView['target'];
export type Role = Server['caller']['roles'][number];

export type PreviewRequest = z.input<typeof requests.previewRequestSchema>;
export type StartRequest = z.input<typeof requests.startSchema>;
export type Approval = z.input<typeof requests.ANSWER_SCHEMAS.approve>;
export type NewSchedule = z.input<typeof requests.newScheduleSchema>;
