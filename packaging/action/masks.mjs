// Finds "add-mask" in the command's output. It is the one workflow command that the Action honours.
import { logBytes, unescapeData, unfinishedLine } from "./log.mjs";

/** @import { Secrets } from "./secrets.mjs" */

// The runner takes the first form only at the start of a line. Here stdout and stderr are one stream, so what began
// a line of one may follow an unfinished line of the other.
const opening = /(?:::|##\[)add-mask/i;
const beforeOpening = new RegExp(`(?=${opening.source})`, "i");
const command = /^(?:::add-mask(?: .*?)?::(?<value>.*)|##\[add-mask(?: [^\]]*)?\](?<old>.*))$/is;
const longestOpening = "##[add-mask".length;
/** A longer value is masked in pieces of about this size. */
const longestValue = 1 << 20;

/**
 * Returns what a line masks, from its first opening on. Two commands share a line where the first had no newline.
 * @param {string} line
 */
function masksIn(line) {
  return [...new Set([line, ...line.split(beforeOpening)])].flatMap((part) => {
    const { value: current = "", old = "" } = command.exec(part)?.groups ?? {};
    const value = unescapeData(current || old.replace(/%(3B|5D)/g, decodeURIComponent));
    return /[^\s\x85]/.test(value) ? [{ value, written: current || old }] : [];
  });
}

// Bytes are searched as Latin-1, so that those which are not UTF-8 reach the log unchanged.
/** @param {string} bytes */
const decode = (bytes) => Buffer.from(bytes, "latin1").toString();
/** @param {string} bytes */
const log = (bytes) => logBytes(Buffer.from(bytes, "latin1"));

/** Logs the command's output as it comes. Only a line with "add-mask" waits for its end. */
export class MaskFilter {
  #secrets;
  /** The last bytes that were logged, where an opening may have begun. */
  #behind = "";
  /** The line from its opening on, or "". */
  #held = "";
  /** How much of #held was logged before the opening was whole. */
  #logged = 0;
  /** A mask's line ended in CR, so an LF that follows belongs to it. */
  #afterCR = false;

  /** @param {Secrets} secrets */
  constructor(secrets) {
    this.#secrets = secrets;
  }

  /** @param {Buffer} chunk */
  write(chunk) {
    for (let rest = chunk.toString("latin1"); rest; ) {
      if (this.#afterCR && rest.startsWith("\n")) rest = rest.slice(1);
      this.#afterCR = false;
      rest = this.#held ? this.#holdLine(rest) : this.#logToOpening(rest);
    }
  }

  end() {
    if (this.#held) this.#endLine("");
  }

  /**
   * Returns what follows the opening.
   * @param {string} bytes
   */
  #logToOpening(bytes) {
    const seen = this.#behind + bytes;
    const found = opening.exec(seen);
    if (!found) {
      log(bytes);
      this.#behind = seen.slice(1 - longestOpening);
      return "";
    }
    log(seen.slice(this.#behind.length, found.index));
    this.#logged = Math.max(this.#behind.length - found.index, 0);
    this.#held = found[0];
    this.#behind = "";
    return seen.slice(found.index + found[0].length);
  }

  /**
   * Returns what follows the line.
   * @param {string} bytes
   */
  #holdLine(bytes) {
    const end = bytes.search(/[\r\n]/);
    this.#held += end < 0 ? bytes : bytes.slice(0, end);
    if (end >= 0) {
      this.#endLine(bytes[end]);
      return bytes.slice(end + 1);
    }
    // Half stays, so that the last piece is not a letter or two, which the runner would mask everywhere.
    if (this.#held.length > 2 * longestValue) {
      const rest = this.#held.slice(longestValue);
      this.#held = this.#held.slice(0, longestValue);
      if (this.#endLine("")) this.#held = `::add-mask::${rest}`;
      else return rest;
    }
    return "";
  }

  /**
   * Returns whether the line masked anything. One that did not is logged.
   * @param {string} ending
   */
  #endLine(ending) {
    const masks = masksIn(decode(this.#held));
    if (masks.length === 0) {
      log(this.#held.slice(this.#logged) + ending);
    } else {
      if (/[^\r]$/.test(unfinishedLine())) log("***\n");
      for (const { value, written } of masks) this.#secrets.add(value, written);
      this.#afterCR = ending === "\r";
    }
    this.#held = "";
    this.#logged = 0;
    return masks.length > 0;
  }
}
