// The step summary. Text from the command or the workflow appears only in code blocks. Unlike escaping, that leaves it
// unchanged, so that the runner still finds the secrets in it and masks them.

/** @import { Envelope } from "./envelope.mjs" */

/**
 * @param {string} script
 * @param {Envelope} envelope
 */
export function summary(script, envelope) {
  const { data, error, meta } = envelope;
  const attempts = (meta.attempts ?? 0) > 1 ? ` and ${meta.attempts} attempts` : "";
  const stack = (error?.diagnosis?.stack ?? []).map((frame) => `${frame.function ?? ""} ${frame.file ?? ""}${frame.line ? `:${frame.line}` : ""}`.trim());
  const sections = [
    section("Command", [script]),
    section("What happened", [error?.message, error?.suggestion, data?.current_step && `It had got to ${data.current_step}`]),
    section("Stack", stack),
    section("Earlier attempts", (data?.earlier_attempts ?? []).map((a) => `${a.attempt}: ${a.code}: ${a.message}`)),
    section("Warnings", envelope.warnings.map((warning) => `${warning.code}: ${warning.message}`)),
    section("Output", error ? [data?.stdout?.trimEnd()] : []),
  ];
  return `### timebox: ${error ? `\`${error.code}\`` : "passed"} after ${(meta.duration_ms / 1000).toFixed(1)} s${attempts}\n${sections.join("")}`;
}

/**
 * Returns "" if no line has any text.
 * @param {string} title
 * @param {(string | undefined)[]} lines
 */
function section(title, lines) {
  const text = lines.filter(Boolean).join("\n");
  // Only a run of backticks as long as the fence can close it.
  const longestRun = (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return text && `\n**${title}**\n\n${fence}text\n${text}\n${fence}\n`;
}
