// `unmoor` for a shell: node warm-cli-shell.mjs SOCKET ARGUMENTS
import { runOn } from './warm-cli.mjs';

const [socket, ...args] = process.argv.slice(2);
const { code, stdout, stderr } = await runOn(socket, args, process.env);
process.stderr.write(stderr);
process.stdout.write(stdout);
process.exitCode = code;
