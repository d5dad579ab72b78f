import { advanceFor, approvalOf } from '../model/gates.js';
import type { Ledger } from '../model/ledger.js';
import { type Damage, LISTS } from '../model/lists.js';
import { type GateName, GATES } from '../model/request.js';
import type { Signer, Summary } from '../model/summary.js';

/** Keeps the damage at the gates in step with what one pass finds. */
export class ApprovalTracker {
  /** This pass has found damage that nobody has approved. */
  awaitsApproval = false;
  /** This pass has found damage that no earlier one did. */
  hasGrown = false;
  /** This pass has found something for the outage gate. */
  hasOutage = false;
  private readonly seen = new Set<string>();

  constructor(
    private readonly summary: Summary,
    private readonly ledger: Ledger,
  ) {}

  /** Puts damage before a gate, and says whether it is approved. */
  isApproved(gate: GateName, damage: Omit<Damage, 'round'>): boolean {
    const list = `damage.${gate}` as const;
    const found = this.coverOf(gate, { ...damage, round: this.summary.round + 1 });
    this.hasOutage ||= gate === 'outage';
    const known = this.ledger.find(list, found);
    this.seen.add(gate + LISTS[list].keyOf(found));
    if (known && approvalOf(this.summary, gate, known)) return true;
    this.hasGrown ||= !known;
    this.ledger.put(list, { ...found, round: known?.round ?? found.round });
    const inAdvance = advanceFor(this.summary, gate, damage) !== undefined;
    this.awaitsApproval ||= !inAdvance;
    return inAdvance;
  }

  /** Who has approved it, or has done so in advance. It puts nothing before the gate. */
  signerOf(gate: GateName, damage: Omit<Damage, 'round'>): Signer | undefined {
    const known = this.ledger.find(`damage.${gate}`, this.coverOf(gate, { ...damage, round: 0 }));
    return (known && approvalOf(this.summary, gate, known)) ?? advanceFor(this.summary, gate, damage);
  }

  /** What was shown with fewer Pods left covers the same with more. With fewer still, it is new damage. */
  private coverOf(gate: GateName, damage: Damage): Damage {
    for (let readyAfter = 0; readyAfter < (damage.readyAfter ?? 0); readyAfter++) {
      const worse = this.ledger.find(`damage.${gate}`, { ...damage, readyAfter });
      if (worse) return worse;
    }
    return damage;
  }

  /** Damage that nobody approved, and that was not found again, no longer needs asking about. */
  dropBygone(): void {
    for (const gate of GATES) {
      const list = `damage.${gate}` as const;
      for (const damage of this.ledger.items(list)) {
        const bygone = !this.seen.has(gate + LISTS[list].keyOf(damage));
        if (bygone && !approvalOf(this.summary, gate, damage)) this.ledger.drop(list, damage);
      }
    }
  }
}
