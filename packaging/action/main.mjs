// The GitHub Action: runs one command under timebox, and hands its envelope to the runner.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { obtainBinary } from "./binary.mjs";
import { argumentsFromInputs, call } from "./call.mjs";
import { addSummary, errorAnnotation, input, logLine, setOutputs, variable, withoutCommands } from "./runner.mjs";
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

/** Returns the step's exit code. */
async function runStep() {
  const envelopeFile = path.join(variable("RUNNER_TEMP"), `timebox-${randomUUID()}.json`);
  const args = argumentsFromInputs(envelopeFile);
  const { ending, annotation } = await withoutCommands(async () => call(await obtainBinary(), args));
  if (!fs.existsSync(envelopeFile)) throw new Error(`timebox ended with ${ending} and left no envelope`);

  /** @type {Envelope} */
  const envelope = JSON.parse(fs.readFileSync(envelopeFile, "utf8"));
  if (envelope.error) logLine(annotation ?? errorAnnotation(envelope.error.message));
  setOutputs({ ...outputsOf(envelope), "envelope-file": envelopeFile });
  addSummary(summary(input("run"), envelope));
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
