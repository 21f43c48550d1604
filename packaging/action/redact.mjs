// Takes secrets out of timebox's envelope and annotation, and leaves both well formed.
import { escapeData, unescapeData } from "./log.mjs";
import { hidden } from "./secrets.mjs";

/** @import { Secrets } from "./secrets.mjs" */

const jsonToken = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*|[{}[\]:]/g;
/** These fields hold timebox's own names, which programs compare. */
const fixedFields = ["code", "phase", "kind", "signal", "state", "id", "schema_version"];
/** These hold the command's output, or a part of it. */
const outputFields = ["stdout", "output", "last_lines", "completed_steps", "current_step", "prompt", "resume_token"];

/**
 * Works on the JSON's text, since parsing would round the large numbers in the command's own JSON.
 * @param {string} json
 * @param {Secrets} secrets
 */
export function redactEnvelope(json, secrets) {
  let field = "";
  /** How deep in "last_json" a token is. There the names and numbers are the command's too. */
  let depth = 0;
  return json.replace(jsonToken, (token, at) => {
    if (token === "{" || token === "[") depth += depth > 0 || field === "last_json" ? 1 : 0;
    else if (token === "}" || token === "]") depth = Math.max(depth - 1, 0);
    if (/^[{}[\]:]/.test(token)) return token;

    const isString = token.startsWith('"');
    /** @type {string} */
    const text = isString ? JSON.parse(token) : token;
    const isName = json[at + token.length] === ":";
    if (depth === 0 && isName) field = text;
    if (depth === 0 && (isName || !isString || fixedFields.includes(field))) return token;
    const isOutput = depth > 0 || outputFields.includes(field);
    const shown = secrets.doubt && isOutput ? text && hidden : secrets.hide(text);
    return shown === text ? token : JSON.stringify(shown);
  });
}

/**
 * A file whose name is secret is left out, with its line.
 * @param {string} annotation
 * @param {Secrets} secrets
 */
export function redactAnnotation(annotation, secrets) {
  const [, place = "", file = "", title = "", message = ""] =
    /^::error (file=([^,]*),line=\d+,)?([^:]*)::(.*)$/s.exec(annotation) ?? [];
  const name = decodeURIComponent(file);
  return `::error ${secrets.hide(name) === name ? place : ""}${title}::${escapeData(secrets.hide(unescapeData(message)))}`;
}
