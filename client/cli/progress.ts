import { isActive, type ShownCluster } from '../../model/roll/clusters.js';
import type { Teardown } from '../../model/teardown.js';
import { renderBlockers, renderPlan, renderStep } from './render.js';
import type { Terminal } from './terminal.js';

const COUNTS_EVERY_MS = 2000;

/** Shows a running teardown: redrawn in place on a terminal, and elsewhere as a line for each change. */
export class ProgressView {
  private readonly steps = new Map<string, { state: string; line: string; at: number }>();
  private readonly phases = new Map<string, string>();
  private blockers = '';
  private planShown?: boolean;

  constructor(
    private readonly terminal: Terminal,
    private readonly full: boolean,
  ) {}

  show(teardown: Teardown): void {
    // The plan is shown by its gate, or here if it was approved in advance. A resumed teardown has shown it before.
    const planned = teardown.steps[0]?.state === 'done';
    this.planShown ??= planned;
    this.planShown ||= teardown.gate?.name === 'plan';
    if (planned && !this.planShown) this.terminal.note(...renderPlan(teardown, this.full), '');
    this.planShown ||= planned;

    const blockers = renderBlockers(teardown, false);
    const clusters = teardown.clusters ?? [];
    const phaseLine = ({ target, phase }: ShownCluster): string => `  ${target.name}: ${phase}`;
    if (this.terminal.canRedraw)
      return this.terminal.showLive([
        ...teardown.steps.map(renderStep),
        ...clusters.filter(isActive).map(phaseLine),
        ...blockers,
      ]);

    for (const step of teardown.steps.filter(({ state }) => state !== 'pending')) {
      const [line, shown] = [renderStep(step), this.steps.get(step.name)];
      if (shown?.state === step.state && (shown.line === line || Date.now() - shown.at < COUNTS_EVERY_MS)) continue;
      this.steps.set(step.name, { state: step.state, line, at: Date.now() });
      this.terminal.note(line);
    }
    for (const cluster of clusters.filter(
      ({ target, phase }) => phase !== (this.phases.get(target.name) ?? 'pending'),
    )) {
      this.phases.set(cluster.target.name, cluster.phase);
      this.terminal.note(phaseLine(cluster));
    }
    // Only a new cause is worth another print, not one more object with a known one.
    const causes = [...new Set(teardown.blockers.map(({ reason, message }) => reason + message))].sort().join();
    if (causes !== this.blockers) this.terminal.note(...blockers);
    this.blockers = causes;
  }
}
