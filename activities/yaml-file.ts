import { readFileSync } from 'node:fs';
import { type Document, parseAllDocuments } from 'yaml';
import { messageOf, Refusal } from '../model/refusal.js';

export interface YamlOptions {
  /** The code of a refusal. Default: BadFile. */
  code?: string;
  /** Let the last of two equal keys win, instead of refusing the file. */
  allowDuplicateKeys?: boolean;
}

const EXPLANATIONS: Record<string, string> = {
  DUPLICATE_KEY: 'a key is given twice',
  TAB_AS_INDENT: 'a tab is used to indent',
  BAD_INDENT: 'the indentation is off, or a bracket is not closed',
  MULTILINE_IMPLICIT_KEY: 'expected "key: value", with a plain space after the colon,',
  MISSING_CHAR: 'a quote, colon or other sign is missing',
};

/** The documents of a YAML or JSON file, without the empty ones. Anything unreadable is a `Refusal`. */
export function readYamlDocuments(file: string, options: YamlOptions = {}): unknown[] {
  return parseYamlDocuments(readBytes(file, options.code), file, options);
}

/** `name` stands for the file in errors. */
export function parseYamlDocuments(bytes: Uint8Array, name: string, options: YamlOptions = {}): unknown[] {
  const refuse = (why: string): Refusal => new Refusal(options.code ?? 'BadFile', `${name} is not valid YAML: ${why}.`);
  const uniqueKeys = !options.allowDuplicateKeys;
  // The parser's own messages and warnings quote the line, which may hold a token.
  const documents = parseAllDocuments(decode(bytes), { merge: true, uniqueKeys, logLevel: 'error' });
  const error = documents.flatMap((document) => document.errors)[0];
  if (error) throw refuse(`${EXPLANATIONS[error.code] ?? error.code} at line ${error.linePos?.[0].line ?? 1}`);

  const contentOf = (document: Document): unknown => {
    try {
      return document.toJS();
    } catch {
      throw refuse('an alias cannot be resolved. Quote any value that starts with "*"');
    }
  };
  return documents.map(contentOf).filter((content) => content !== null);
}

/** A text file such as a token, however it was saved. */
export function readTextFile(file: string, code?: string): string {
  return decode(readBytes(file, code));
}

function readBytes(file: string, code = 'BadFile'): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new Refusal(code, `Cannot read ${file}: ${messageOf(error)}`);
  }
}

function decode(bytes: Uint8Array): string {
  // PowerShell's ">" writes UTF-16.
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[Buffer.from(bytes.subarray(0, 2)).toString('hex')] ?? 'utf-8';
  return new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
}
