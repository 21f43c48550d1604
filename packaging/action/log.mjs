// The step's log, and the workflow commands in it. All of it goes to stdout, since the runner keeps no order between
// that and stderr.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";

/** A write that waits takes about this many bytes beyond its own. */
const writeOverhead = 512;
const rememberedBytes = 1024;

let unread = 0;
/** The end of what was logged, a byte to a character. */
let tail = "";
/** @type {string | undefined} */
let stopToken;

/** Emits "read" each time that the runner has taken some of the log. */
export const logEvents = new EventEmitter();

/** Returns how much memory is held by what the runner has not taken yet. */
export const unreadBytes = () => unread;

/** Returns the end of the last line, or "" if that is finished. */
export const unfinishedLine = () => Buffer.from(tail.slice(tail.lastIndexOf("\n") + 1), "latin1").toString();

/** @param {Buffer} bytes */
export function logBytes(bytes) {
  if (bytes.length === 0) return;
  const held = bytes.length + writeOverhead;
  tail = (tail + bytes.subarray(-rememberedBytes).toString("latin1")).slice(-rememberedBytes);
  unread += held;
  process.stdout.write(bytes, () => {
    unread -= held;
    logEvents.emit("read");
  });
}

/** @param {string} line */
export const logLine = (line) => logBytes(Buffer.from(`${unfinishedLine() ? "\n" : ""}${line}\n`));

/**
 * Has the runner take all that is logged during the work as text, and none of it as a workflow command.
 * @template T
 * @param {() => Promise<T>} work
 */
export async function withoutCommands(work) {
  stopToken = randomUUID();
  logLine(`::stop-commands::${stopToken}`);
  try {
    return await work();
  } finally {
    logLine(`::${stopToken}::`);
    stopToken = undefined;
  }
}

/** @param {string} data */
export const escapeData = (data) => data.replace(/[%\r\n]/g, encodeURIComponent);

/** @param {string} data */
export const unescapeData = (data) => data.replace(/%(0D|0A|25)/g, decodeURIComponent);

/**
 * Has the runner mask a value for the rest of the job.
 * @param {string} value
 */
export function addMask(value) {
  // The runner looks for "::" by the rules of a culture, and so may miss one that a combining mark follows. It would
  // then obey a "##[" in the value, unless ours comes first.
  const command = `${/^[^ -~].*##\[/s.test(value) ? "##[add-mask]" : "::add-mask::"}${escapeData(value)}`;
  logLine(stopToken ? `::${stopToken}::\n${command}\n::stop-commands::${stopToken}` : command);
}

/** @param {string} message */
export const errorAnnotation = (message) => `::error title=timebox::${escapeData(message)}`;
