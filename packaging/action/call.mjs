// Turns the inputs into one call of timebox.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Relay } from "./relay.mjs";
import { input, stepEnvironment } from "./runner.mjs";

/** @import { Secrets } from "./secrets.mjs" */

const inputsNamedAsFlags = [
  ...["timeout", "connect-timeout", "idle-timeout", "stall-timeout", "max-memory", "kill-after"],
  ...["retries", "retry-delay", "retry-on", "attempt-timeout", "leftovers", "stacks"],
];
const cancels = ["SIGINT", "SIGTERM", "SIGBREAK"];
/** @type {Record<string, number>} */
const unitsMS = { ms: 1, mil: 1, "": 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const longestTimerMS = 2 ** 31 - 1;
/** Time for timebox to signal the command. Until then, a flood would fill any room that was made for the log. */
const signalMS = 50;

/**
 * Each value is joined to its flag, so that none can be taken for another flag.
 * @param {string} envelopeFile
 */
export function argumentsFromInputs(envelopeFile) {
  if (!input("run")) throw new Error('the input "run" is empty');
  const settings = [
    ...inputsNamedAsFlags.map((name) => [name, input(name)]),
    ...input("wait-for").split("\n").map((target) => ["wait-for", target.trim()]),
    ["dir", input("working-directory")],
    // On the first line, this moves no line number. "command" makes it fail under cmd, which has a "set" of its own.
    ["shell", `command set -eo pipefail; ${input("run")}`],
  ];
  // With these, stdout has all of the command's output and stderr only timebox's own words, so that the command cannot
  // forge the annotation.
  const delivery = ["--format=text", "--live", "--merge", `--envelope-file=${envelopeFile}`];
  return [...delivery, ...settings.filter(([, value]) => value).map(([flag, value]) => `--${flag}=${value}`)];
}

/** Returns the input "timeout" in milliseconds, or 0. timebox refuses one that is not well formed. */
function limitMS() {
  const terms = [...input("timeout").toLowerCase().matchAll(/([\d.]+) *(ms|mil|[mhd]|)/g)];
  return terms.reduce((sum, [, number, unit]) => sum + Number(number) * unitsMS[unit], 0);
}

/**
 * Resolves once timebox has ended. What it said last, its annotation included, is returned and not logged.
 * @param {string} binary
 * @param {string[]} args
 * @param {Secrets} secrets gets the values that the command masks
 * @returns {Promise<{ ending: string, lastWords: string[] }>}
 */
export async function call(binary, args, secrets) {
  // The runner cancels with INT and later TERM, to this process alone. A second INT makes timebox skip the grace.
  // On Windows the console tells timebox too, and kill() would end it without an envelope.
  const cancel = () => {
    if (process.platform !== "win32") child.kill("SIGINT");
    hurryAfter(0);
  };
  /** @param {number} delayMS */
  const hurryAfter = (delayMS) => setTimeout(() => relay.hurry(), Math.min(delayMS + signalMS, longestTimerMS)).unref();
  for (const signal of cancels) process.on(signal, cancel);

  const child = spawn(binary, args, { env: stepEnvironment(), stdio: ["ignore", "pipe", "pipe"] });
  const relay = new Relay(child, secrets);
  if (limitMS() > 0) hurryAfter(limitMS());
  child.on("exit", () => relay.drain());
  const [code, signal] = await once(child, "close");
  return { ending: signal ?? `status ${code}`, lastWords: relay.lastWords };
}

/** Lets the next signal end the Action, which may then be waiting only for its log to be read. */
export function stopCatchingCancels() {
  for (const signal of cancels) process.removeAllListeners(signal);
}
