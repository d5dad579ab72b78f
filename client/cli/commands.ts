import type { Subcommand } from './invocation.js';

export interface Listing {
  usage: string;
  description: string;
  /** Its flags and its handler. Loading them all would make `--help` several times slower. */
  load: () => Promise<Subcommand>;
}

function from<Name extends string>(module: () => Promise<Record<Name, Subcommand>>) {
  return (name: Name, parameters: string, description: string): Listing => ({
    usage: `${name} ${parameters}`.trim(),
    description,
    load: async () => (await module())[name],
  });
}
const clusters = from(async () => (await import('./cluster-commands.js')).commands);
const objects = from(async () => (await import('./delete-commands.js')).commands);
const sweeps = from(async () => (await import('./sweep-commands.js')).commands);
const teardowns = from(async () => (await import('./teardown-commands.js')).commands);
const services = from(async () => (await import('./service-commands.js')).commands);

export const COMMANDS: Listing[] = [
  clusters('unjoin', '[clusters...]', 'take clusters out of their hub'),
  clusters('drain', '[clusters...]', 'empty clusters, and leave them cordoned'),
  clusters('uncordon', '<cluster>', 'put a drained cluster back in service'),
  clusters('roll', '[clusters...]', 'take clusters through their maintenance, one after another'),
  clusters('replace', '<old> <new>', "give a cluster's place to another, and unjoin it"),
  teardowns('skip', '<id> <cluster>', 'have a roll pass over one cluster'),
  teardowns('pause', '<id>', 'stop evictions and deletions, and undo nothing'),
  teardowns('unpause', '<id>', 'go on with a paused teardown'),
  clusters('verify', '<id>', 'look in a member for what an unjoin abandoned'),
  objects('delete', '[objects...]', 'delete TYPE/NAME and all that depends on it, children first'),
  objects('why', '<object...>', "explain what blocks TYPE/NAME's deletion; changes nothing"),
  objects('exec', '<member> <command...>', 'run a command, given after --, with KUBECONFIG set to a member'),
  objects('guard', '[type]', "hold TYPE[/NAME], so that anyone's delete becomes a cascade; alone, list the guards"),
  objects('unguard', '<type>', 'lift the guards on TYPE[/NAME], and remove their holds'),
  sweeps('sweep', '', "list a hub's orphans, or tear them down"),
  sweeps('schedule', '<action> [name]', 'recurring sweeps: create, list, pause, resume or delete'),
  teardowns('list', '', 'list all teardowns'),
  teardowns('status', '<id>', "show a teardown's state and receipt"),
  teardowns('history', '<id>', "show a teardown's events"),
  teardowns('resume', '<id>', 'follow a teardown again'),
  teardowns('approve', '<id>', 'approve the open gate, or a part of it'),
  teardowns('leave', '<id> <object>', 'leave one workload, TYPE/NAME, in the member'),
  teardowns('override', '<id>', 'in an emergency, go on despite windows, freezes and health queries'),
  teardowns('reject', '<id>', 'reject the open gate, and roll back'),
  teardowns('cancel', '<id>', 'cancel a teardown, and roll back'),
  services('worker', '', 'run a long-lived worker'),
  services('serve', '', 'serve the HTTP API, with a worker'),
  services('doctor', '', 'check Temporal, workers, permissions and metrics endpoints'),
  services('completion', '<shell>', 'print a shell completion script'),
  services('ui', '', 'open the console on the local state, with a link on to the Temporal UI'),
  services('demo', '', 'unjoin a member of a throw-away fleet'),
];
