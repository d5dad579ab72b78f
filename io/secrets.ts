const HIDDEN = '[hidden]';
/** Nothing logs a secret on purpose, but an error from a server or a plugin may quote one. */
const SECRET_SHAPES: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*-----|$)/g, HIDDEN],
  [/\b(Bearer|Basic) +(?!token\b)[\w.~+/=-]{6,}/g, `$1 ${HIDDEN}`],
  [/\beyJ[\w-]{8,}\.[\w-]+\.[\w-]*/g, HIDDEN],
  [/(:\/\/)[^\s/@]+@/g, `$1${HIDDEN}@`],
];

const secrets = new Set<string>();

/** From now on, the log hides this text wherever it turns up. */
export function hideFromLog(secret: string): void {
  if (secret) secrets.add(secret);
}

export function withoutSecrets(text: string, more: string[] = []): string {
  const withoutKnown = [...secrets, ...more].reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), text);
  return SECRET_SHAPES.reduce((rest, [shape, replacement]) => rest.replace(shape, replacement), withoutKnown);
}
