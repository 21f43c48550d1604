// The GitHub Action: runs one command under timebox, and hands its envelope to the runner.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { obtainBinary } from "./binary.mjs";
import { argumentsFromInputs, call, stopCatchingCancels } from "./call.mjs";
import { errorAnnotation, logLine, withoutCommands } from "./log.mjs";
import { redactAnnotation, redactEnvelope } from "./redact.mjs";
import { addSummary, input, setOutputs, variable } from "./runner.mjs";
import { Secrets } from "./secrets.mjs";
import { summary } from "./summary.mjs";

/** @import { Envelope } from "./envelope.mjs" */

/** @param {Envelope} envelope */
const outputsOf = ({ ok, partial, data, error, meta }) => ({
  ok,
  partial,
  "exit-code": meta.exit_code,
  "error-code": error?.code ?? "",
  message: error?.message ?? "",
  diagnosis: error?.diagnosis?.kind ?? "",
  location: error?.diagnosis?.location ?? "",
  attempts: meta.attempts ?? (data ? 1 : 0),
  "duration-ms": meta.duration_ms,
  output: data?.stdout ?? "",
});

const secrets = new Secrets();

/** @param {string} line */
const isAnnotation = (line) => line.startsWith("::error ");

/**
 * Returns the envelope without secrets, and leaves its file so too.
 * @param {string} file
 * @returns {Envelope}
 */
function takeEnvelope(file) {
  const json = fs.readFileSync(file, "utf8");
  /** @type {Envelope} */
  const { warnings } = JSON.parse(json);
  const dropped = warnings.find(({ code, message }) => code === "OUTPUT_LOST" && message.startsWith("--live"));
  if (dropped) secrets.doubt = "a mask may be in the part of the log that was dropped";
  const redacted = redactEnvelope(json, secrets);
  if (redacted !== json) fs.writeFileSync(file, redacted);
  return JSON.parse(redacted);
}

/**
 * Returns what timebox said last, without secrets. Those words quote the output, so in doubt the envelope's serve.
 * @param {string[]} lastWords
 * @param {Envelope} envelope without secrets
 */
function verdictOf(lastWords, { error, warnings }) {
  const own = errorAnnotation(error?.message ?? "");
  if (secrets.doubt) {
    const problems = [...(error ? [error] : []), ...warnings].map(({ code, message }) => `${code}: ${message}`);
    const lines = [...problems, `the output is left out of the summary and the outputs, since ${secrets.doubt}`];
    return { lines: lines.map((line) => `timebox: ${line}`), annotation: own };
  }
  const annotation = lastWords.findLast(isAnnotation);
  return {
    lines: lastWords.filter((line) => !isAnnotation(line)).map((line) => secrets.hide(line)),
    annotation: annotation ? redactAnnotation(annotation, secrets) : own,
  };
}

/** Returns the step's exit code. */
async function runStep() {
  const envelopeFile = path.join(variable("RUNNER_TEMP"), `timebox-${randomUUID()}.json`);
  const args = argumentsFromInputs(envelopeFile);
  const { envelope, annotation } = await withoutCommands(async () => {
    const { ending, lastWords } = await call(await obtainBinary(), args, secrets);
    if (!fs.existsSync(envelopeFile)) {
      for (const line of lastWords) logLine(secrets.hide(line));
      throw new Error(`timebox ended with ${ending} and left no envelope`);
    }
    const envelope = takeEnvelope(envelopeFile);
    const { lines, annotation } = verdictOf(lastWords, envelope);
    lines.forEach(logLine);
    return { envelope, annotation };
  });

  if (envelope.error) logLine(annotation);
  setOutputs({ ...outputsOf(envelope), "envelope-file": envelopeFile });
  addSummary(summary(secrets.hide(input("run")), envelope));
  return envelope.meta.exit_code;
}

try {
  process.exitCode = await runStep();
} catch (error) {
  const { message } = /** @type {Error} */ (error);
  process.exitCode = 125;
  logLine(errorAnnotation(message));
  setOutputs({ ok: false, "exit-code": 125, "error-code": "INTERNAL", message });
}
stopCatchingCancels();
