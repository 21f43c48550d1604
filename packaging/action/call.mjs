// Turns the inputs into one call of timebox, and relays its log.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { input, logBytes, logLine, stepEnvironment } from "./runner.mjs";

const inputsNamedAsFlags = [
  ...["timeout", "connect-timeout", "idle-timeout", "stall-timeout", "max-memory", "kill-after"],
  ...["retries", "retry-delay", "retry-on", "attempt-timeout", "leftovers", "stacks"],
];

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

/**
 * Resolves once timebox has ended. Its annotation is returned, and not logged.
 * @param {string} binary
 * @param {string[]} args
 * @returns {Promise<{ ending: string, annotation?: string }>}
 */
export async function call(binary, args) {
  // The runner cancels with INT and later TERM, to this process alone. A second INT makes timebox skip the grace.
  // On Windows the console tells timebox too, and kill() would end it without an envelope.
  for (const signal of ["SIGINT", "SIGTERM", "SIGBREAK"]) process.on(signal, () => process.platform === "win32" || child.kill("SIGINT"));

  const child = spawn(binary, args, { env: stepEnvironment(), stdio: ["ignore", "pipe", "pipe"] });
  /** @type {string | undefined} */
  let annotation;
  /** @type {string[]} */
  const verdict = [];
  child.stdout.on("data", logBytes);
  createInterface(child.stderr).on("line", (line) => {
    if (line.startsWith("::error ")) annotation = line;
    // The two pipes keep no order between them, and the verdict belongs after the last of the output.
    else if (line.startsWith("timebox: ")) verdict.push(line);
    else logLine(line);
  });
  const [code, signal] = await once(child, "close");
  verdict.forEach(logLine);
  return { ending: signal ?? `status ${code}`, annotation };
}
