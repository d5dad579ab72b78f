import { kindOf } from '../../model/kinds.js';
import type { Advance } from '../../model/request.js';
import { summaryIn } from '../../model/summary.js';
import { isDeletion, type Teardown } from '../../model/teardown.js';
import { type Caller, demandRole } from './caller.js';
import type { ServedHubs } from './hubs.js';
import { Problem } from './problem.js';
import type { TemporalLink } from './temporal-link.js';

const twoPersons = (hub: string, why: string): Problem =>
  new Problem(403, 'TwoPerson', `The hub ${hub} needs a second person: ${why}.`);

/** Who may answer a gate, beyond the role that a route asks for. */
export class ApprovalPolicy {
  constructor(
    private readonly hubs: ServedHubs,
    private readonly temporal: TemporalLink,
  ) {}

  /** For a request that may start something, so that its caller is a requester. */
  checkRequest(caller: Caller, hub: { name: string; id?: string }, inAdvance: Advance[] = []): void {
    if (inAdvance.length === 0) return;
    demandRole(caller, ['approve'], `, which it takes to answer the ${inAdvance[0]} gate in advance`);
    if (this.hubs.needsTwoPersons(hub))
      throw twoPersons(hub.name, `a request cannot answer its own ${inAdvance[0]} gate in advance`);
  }

  /** A waiver changes what the receipt tells everyone else. */
  checkWaiver(caller: Caller, body: object): void {
    const waives = 'waive' in body && Array.isArray(body.waive) && body.waive.length > 0;
    if (waives) demandRole(caller, ['approve'], ', which it takes to waive a cause');
  }

  /** For an answer to a teardown that exists. */
  async checkAnswer(caller: Caller, teardown: Teardown, when: 'now' | 'inAdvance'): Promise<void> {
    demandRole(caller, ['approve'], ', which it takes to answer a gate in advance');
    const hub = await this.hubOf(teardown);
    const objection = this.objectionToRequester(caller, hub, [teardown, ...(teardown.items ?? [])]);
    if (objection) throw objection;
    if (!this.hubs.needsTwoPersons(hub)) return;
    // Only at a gate is it certain which teardowns those are.
    if (kindOf(teardown).scope === 'roster' && !isDeletion(teardown) && when === 'inAdvance')
      throw twoPersons(teardown.hub, "a batch's gates are answered when they open, not in advance");
  }

  /** A batch passes its answers on, also to teardowns that others had asked for before it, so those count too. */
  objectionToRequester(
    { name }: Pick<Caller, 'name'>,
    hub: { name: string; id?: string },
    teardowns: Pick<Teardown, 'id' | 'requestedBy'>[],
  ): Problem | undefined {
    const own = teardowns.find(({ requestedBy }) => requestedBy === name);
    if (!own || !this.hubs.needsTwoPersons(hub)) return undefined;
    return twoPersons(hub.name, `"${name}" requested ${own.id}, and so answers none of its gates`);
  }

  async hubOf({ id, hub: name }: Teardown): Promise<{ name: string; id?: string }> {
    return (await this.recordedHubOf(id)) ?? { name };
  }

  async recordedHubOf(id: string): Promise<{ name: string; id: string } | undefined> {
    const description = await this.temporal.records.describe(id);
    return summaryIn(description?.memo)?.request.hub;
  }
}
