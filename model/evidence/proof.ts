import { z } from 'zod';

const MEANINGS = {
  ReadyPods: 'as many of its Pods were seen ready elsewhere',
  ReadyReplicas: 'as many replicas were ready elsewhere',
  ReadyCondition: 'its own conditions said that it was ready elsewhere',
  Applied: 'it was applied elsewhere',
  NothingRan: 'it had nothing ready to lose',
  NothingRemoved: 'no copy was removed for it',
  Finished: 'it had finished, and is not run again',
  Approved: 'it was not proven',
};

/** Why an old copy could go, as the receipt has it. */
export const proofSchema = z.object({
  code: z.enum(Object.keys(MEANINGS) as (keyof typeof MEANINGS)[]),
  /** How many had to be ready, and how many were once it had gone. */
  ran: z.number().optional(),
  readyAfter: z.number().optional(),
  /** The reasons that a gate showed for it, and who approved them. */
  approved: z.array(z.string()).optional(),
  approvedBy: z.string().optional(),
});
export type Proof = z.infer<typeof proofSchema>;

function describeProof({ code, ran, readyAfter, approved, approvedBy }: Proof): string {
  const counts = ran === undefined ? '' : ` (${readyAfter} of ${ran})`;
  return `${MEANINGS[code]}${counts}${approved ? `; ${approvedBy} approved ${approved.join(', ')}` : ''}`;
}

interface Whereto {
  to?: { cluster: string; replicas?: number }[];
  candidates?: string[];
}

function describeWhereto({ to = [], candidates }: Whereto): string {
  const sure = to.map(({ cluster, replicas }) => (replicas === undefined ? cluster : `${cluster} (${replicas})`));
  const open =
    candidates &&
    `${sure.length > 0 ? 'if the hub so chooses, to' : 'where the hub chooses among'} ${candidates.join(', ')}`;
  return [sure.length > 0 && `to ${sure.join(', ')}`, open].filter(Boolean).join(', and ');
}

/** What a line of a plan or receipt says after the object's name. */
export function remarksOn({ reason, proof, ...where }: { reason?: string; proof?: Proof } & Whereto): string {
  return [describeWhereto(where), reason, proof && describeProof(proof)].filter(Boolean).join('; ');
}

export function withCost({
  message,
  ready,
  readyAfter,
}: {
  message: string;
  ready?: number;
  readyAfter?: number;
}): string {
  return readyAfter === undefined ? message : `${message} (${ready} ready become ${readyAfter})`;
}
