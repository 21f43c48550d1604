// The runner's protocol: inputs and the files of a step. @actions/core does the same, but the runner installs no
// dependencies, so using it would mean committing a bundle.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";

/**
 * Returns an input without the white space around it, or "" if it was not given.
 * @param {string} name
 */
export const input = (name) => (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();

/**
 * Returns a variable that every runner sets.
 * @param {string} name
 */
export function variable(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

/**
 * Returns the delimiter of a block that is not closed in a file of outputs. The runner would refuse such a file.
 * @param {string} content
 */
function openDelimiter(content) {
  /** @type {string | undefined} */
  let open;
  for (const line of content.split(/\r?\n/)) {
    if (open === undefined) open = /^[^=]*?<<(.+)$/.exec(line)?.[1];
    else if (line === open) open = undefined;
  }
  return open;
}

/** @param {Record<string, string | number | boolean>} outputs */
export function setOutputs(outputs) {
  const file = variable("GITHUB_OUTPUT");
  const delimiter = randomUUID();
  const entries = Object.entries(outputs).map(([name, value]) => `${name}<<${delimiter}\n${value}\n${delimiter}\n`);
  // The command shares the file, and may have been ended within a line or a block.
  const open = openDelimiter(existsSync(file) ? readFileSync(file, "utf8") : "");
  appendFileSync(file, `\n${open ?? ""}\n${entries.join("")}`);
}

/** @param {string} markdown */
export const addSummary = (markdown) => appendFileSync(variable("GITHUB_STEP_SUMMARY"), "\n\n" + markdown);

/**
 * Returns the environment that a plain "run" step would have. The runner gives an Action its inputs too, and the
 * token for the job's caches and artifacts.
 */
export function stepEnvironment() {
  const forActionsOnly = /^(INPUT_.*|ACTIONS_(RUNTIME_TOKEN|RUNTIME_URL|CACHE_URL|RESULTS_URL))$/;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !forActionsOnly.test(name)));
}
