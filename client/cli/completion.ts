import type { Command, Option } from 'commander';
import { shellWord } from '../../model/shell.js';

export const SHELLS = ['bash', 'zsh', 'fish'] as const;
export type Shell = (typeof SHELLS)[number];

interface Word {
  word: string;
  description: string;
}

/** What can follow one command, such as `unmoor schedule`. */
interface Place {
  path: string;
  subcommands: string[];
  arguments: Word[];
  options: Option[];
}

function placesIn(command: Command, path = command.name(), inherited: Option[] = []): Place[] {
  const help = command.createHelp();
  const subcommands = help.visibleCommands(command);
  const choices = command.registeredArguments[0]?.argChoices ?? [];
  const own = help.visibleOptions(command);
  const options = [...own, ...inherited.filter(({ long }) => !own.some((option) => option.long === long))];
  const place = {
    path,
    subcommands: subcommands.map((it) => `${path} ${it.name()}`),
    arguments: [
      ...subcommands.map((it) => ({ word: it.name(), description: it.description() })),
      ...choices.map((word) => ({ word, description: '' })),
    ],
    options,
  };
  return [place, ...subcommands.flatMap((it) => placesIn(it, `${path} ${it.name()}`, options))];
}

const flagsOf = ({ short, long }: Option): string[] => [short, long].filter((flag) => flag !== undefined);
const takesPath = ({ flags }: Option): boolean => /<(file|folder)/.test(flags);
const flagWords = ({ options }: Place): Word[] =>
  options.flatMap((option) => flagsOf(option).map((word) => ({ word, description: option.description })));
const valued = (places: Place[]): Option[] => places.flatMap(({ options }) => options.filter((it) => it.required));
const alternatives = (words: string[], separator = '|'): string => [...new Set(words)].map(shellWord).join(separator);

/** For bash and zsh: finds the command, skipping the values of flags, and then offers what can follow. */
function dispatch(
  places: Place[],
  { before, previous, current }: Record<'before' | 'previous' | 'current', string>,
  offer: (words: Word[]) => string,
  offerFiles: string,
): string[] {
  const plain = (words: readonly string[]): string => offer(words.map((word) => ({ word, description: '' })));
  const valueCases = places.flatMap(({ path, options }) =>
    options
      .filter((option) => option.required && (option.argChoices ?? takesPath(option)))
      .map((option) => {
        const patterns = alternatives(flagsOf(option).map((flag) => `${path} ${flag}`));
        return `      ${patterns}) ${option.argChoices ? plain(option.argChoices) : offerFiles} ;;`;
      }),
  );
  return [
    `  local place=${places[0]?.path} word value=`,
    `  for word in ${before}; do`,
    '    if [[ -n $value ]]; then [[ $word == = ]] || value=; continue; fi',
    `    case $word in ${alternatives(valued(places).flatMap(flagsOf))}) value=1 ;; esac`,
    `    case "$place $word" in ${alternatives(places.flatMap((it) => it.subcommands))}) place="$place $word" ;; esac`,
    '  done',
    '  if [[ -n $value ]]; then',
    `    case "$place ${previous}" in`,
    ...valueCases,
    '    esac',
    `  elif [[ ${current} == -* ]]; then`,
    '    case $place in',
    ...places.map((place) => `      ${shellWord(place.path)}) ${offer(flagWords(place))} ;;`),
    '    esac',
    '  else',
    '    case $place in',
    ...places
      .filter((it) => it.arguments.length > 0)
      .map((it) => `      ${shellWord(it.path)}) ${offer(it.arguments)} ;;`),
    '    esac',
    '  fi',
  ];
}

function bash(name: string, places: Place[]): string[] {
  const words = {
    before: '"${COMP_WORDS[@]:1:COMP_CWORD-1}"',
    previous: '${COMP_WORDS[COMP_CWORD-1]}',
    current: '${COMP_WORDS[COMP_CWORD]}',
  };
  const offer = (offered: Word[]): string =>
    `COMPREPLY=($(compgen -W ${shellWord(offered.map(({ word }) => word).join(' '))} -- "${words.current}"))`;
  // With nothing offered, `-o default` completes file names.
  return [
    `_${name}() {`,
    '  COMPREPLY=()',
    ...dispatch(places, words, offer, ':'),
    '}',
    `complete -o default -F _${name} ${name}`,
  ];
}

function zsh(name: string, places: Place[]): string[] {
  const words = { before: '"${(@)words[2,CURRENT-1]}"', previous: '${words[CURRENT-1]}', current: '${words[CURRENT]}' };
  const offer = (offered: Word[]): string => {
    const entries = offered.map(({ word, description }) => shellWord(description ? `${word}:${description}` : word));
    return `offers=(${entries.join(' ')}); _describe ${name} offers`;
  };
  return [
    `#compdef ${name}`,
    `_${name}() {`,
    '  local -a offers',
    ...dispatch(places, words, offer, '_files'),
    '}',
    `if [[ $funcstack[1] == _${name} ]]; then _${name} "$@"; else compdef _${name} ${name}; fi`,
  ];
}

function fish(name: string, places: Place[]): string[] {
  const quote = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const list = (words: string[]): string => [...new Set(words)].map(quote).join(' ');
  const valueOf = (option: Option): string =>
    option.argChoices ? ` -x -a ${quote(option.argChoices.join(' '))}` : takesPath(option) ? ' -r -F' : ' -x';
  const rules = places.flatMap(({ path, arguments: words, options }) =>
    [
      ...words.map(({ word, description }) => `-a ${quote(word)} -d ${quote(description)}`),
      ...options.map((option) => {
        const names = flagsOf(option).map((flag) => flag.replace(/^--/, '-l ').replace(/^-(\w)$/, '-s $1'));
        return `${names.join(' ')}${option.required ? valueOf(option) : ''} -d ${quote(option.description)}`;
      }),
    ].map((rule) => `complete -c ${name} -n ${quote(`__${name}_at "${path}"`)} ${rule}`),
  );
  return [
    `function __${name}_at`,
    `  set -l place ${name}`,
    '  set -l value 0',
    '  for word in (commandline -opc)[2..]',
    '    if test $value = 1',
    '      set value 0',
    `    else if contains -- $word ${list(valued(places).flatMap(flagsOf))}`,
    '      set value 1',
    `    else if contains -- "$place $word" ${list(places.flatMap((it) => it.subcommands))}`,
    '      set place "$place $word"',
    '    end',
    '  end',
    '  test $place = $argv[1]',
    'end',
    `complete -c ${name} -f`,
    ...rules,
  ];
}

/** A script that starts no process while completing, so it has to be made again after an upgrade. */
export function completionScript(program: Command, shell: Shell): string[] {
  return { bash, zsh, fish }[shell](program.name(), placesIn(program));
}
