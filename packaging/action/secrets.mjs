// The values that the command has masked, and their removal from text. The runner hides only whole values, and
// nothing in outputs or files, while timebox cleans, quotes and cuts what the command printed.
import { stripVTControlCharacters } from "node:util";
import { addMask } from "./log.mjs";

export const hidden = "***";
// Past either of these, values are no longer remembered.
const mostLines = 2000;
const mostCharacters = 1 << 20;
/** What timebox leaves where it has cut a text. */
const cutMark = /\[\.\.\. [^\]\n]* \.\.\.\]|\.{3,}/g;
/** Fewer characters beside a cut count as part of a secret only if they are whole words of it. */
const shortestFragment = 4;

/** @typedef {[start: number, end: number]} Range */

/** @type {Record<string, string>} */
const xmlEntities = { "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", "&": "&amp;" };

/**
 * Returns a value in each form that the runner hides, and as timebox shows it.
 * @param {string} value
 */
function formsOf(value) {
  const base64 = [0, 1, 2].map((shift) => Buffer.from(value).subarray(shift).toString("base64"));
  const inURL = encodeURIComponent(value);
  // PowerShell's errors colour what follows an ampersand.
  const [, ...aroundAmpersand] = /^(.*?&\+).?(.*)$/s.exec(value) ?? /^(.*&)(.*)$/s.exec(value) ?? [];
  return [
    value,
    ...base64,
    // The last digit differs where more bytes follow, such as the newline of echo.
    ...base64.map((digits) => digits.replace(/.=+$/, "")).filter((digits) => digits.length >= 8),
    value.replaceAll('"', '\\"'),
    value.replaceAll("'", "''"),
    JSON.stringify(value).slice(1, -1),
    inURL,
    inURL.replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`),
    value.replace(/[<>"'&]/g, (character) => xmlEntities[character]),
    value.replace(/^"(.{7,})"$/s, "$1"),
    ...aroundAmpersand.filter((part) => part.length >= 6),
    value.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, " ").trim(),
  ].filter(Boolean);
}

/**
 * @param {string} secret
 * @param {number} index
 */
const isBetweenWords = (secret, index) => /\s/.test(secret.slice(index - 1, index + 1));

/**
 * Returns the length of the longest end of one text with which another starts.
 * @param {string} left
 * @param {string} right
 */
function overlap(left, right) {
  for (let at = Math.max(left.length - right.length, 0); (at = left.indexOf(right[0], at)) >= 0; at++) {
    if (right.startsWith(left.slice(at))) return left.length - at;
  }
  return 0;
}

/**
 * Returns where the parts of a text between its cuts lie, without the white space around them.
 * @param {string} text
 * @returns {Range[]}
 */
function partsOf(text) {
  const marks = [...text.matchAll(cutMark)];
  return [0, ...marks.map((mark) => mark.index + mark[0].length)].flatMap((from, index) => {
    const part = text.slice(from, marks[index]?.index);
    const start = from + part.length - part.trimStart().length;
    return part.trim() ? [[start, start + part.trim().length]] : [];
  });
}

/**
 * Yields where a text has the secret, or what a cut has left of it.
 * @param {string} text
 * @param {Range[]} parts
 * @param {string} secret
 * @returns {Generator<Range>}
 */
function* find(text, parts, secret) {
  for (let at = 0; (at = text.indexOf(secret, at)) >= 0; at++) yield [at, at + secret.length];
  for (const [start, end] of parts) {
    const part = text.slice(start, end);
    const cutBefore = text.slice(0, start).trim() !== "";
    const cutAfter = text.slice(end).trim() !== "";
    // The command may have been ended within the secret, which leaves no mark.
    const head = overlap(part, secret);
    if (cutAfter ? head >= shortestFragment || isBetweenWords(secret, head) : head >= 2 * shortestFragment) {
      yield [end - head, end];
    }
    const tail = cutBefore ? overlap(secret, part) : 0;
    if (tail >= shortestFragment || isBetweenWords(secret, secret.length - tail)) yield [start, start + tail];
    if (part.length >= 2 * shortestFragment && secret.includes(part)) yield [start, end];
  }
}

export class Secrets {
  /** @type {Set<string>} */
  #values = new Set();
  /** @type {Set<string>} */
  #forms = new Set();
  #lines = 0;
  #characters = 0;
  /** Why some secrets may be unknown here, or "". While it is set, none of the command's output is passed on. */
  doubt = "";

  /**
   * Masks a value here and in the runner, with its colour codes and without.
   * @param {string} masked
   * @param {string} written the value with its escapes, as the output has it
   */
  add(masked, written) {
    for (const value of [masked, stripVTControlCharacters(masked)]) {
      if (!value.trim() || this.#values.has(value)) continue;
      addMask(value);
      this.#remember(value);
    }
    if (!this.doubt) this.#forms.add(stripVTControlCharacters(written).trim() || written);
  }

  /** @param {string} value */
  #remember(value) {
    const lines = value.split(/[\r\n]/).map((line) => line.trim()).filter(Boolean);
    this.#lines += lines.length;
    this.#characters += value.length;
    if (this.#lines > mostLines || this.#characters > mostCharacters) {
      this.doubt = `the command masked more than ${mostLines} lines or ${mostCharacters >> 20} MiB`;
      return;
    }
    this.#values.add(value);
    for (const form of [...new Set([value, ...lines])].flatMap(formsOf)) this.#forms.add(form);
  }

  /**
   * Reports whether a text ends with the start of a secret.
   * @param {string} text
   */
  mayBeginIn(text) {
    return [...this.#forms].some((secret) => overlap(text, secret) > 0);
  }

  /**
   * Returns the text with "***" for each stretch that is secret. Secrets that overlap make one stretch.
   * @param {string} text
   */
  hide(text) {
    const parts = partsOf(text);
    const isSecret = new Uint8Array(text.length + 1);
    for (const secret of this.#forms) {
      for (const [start, end] of find(text, parts, secret)) isSecret.fill(1, start, end);
    }
    let shown = "";
    let from = 0;
    for (let at; (at = isSecret.indexOf(1, from)) >= 0; from = isSecret.indexOf(0, at)) {
      shown += text.slice(from, at) + hidden;
    }
    return shown + text.slice(from);
  }
}
