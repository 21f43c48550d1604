// Gets the timebox that the Action runs: the caller's, a release, or a build of the Action's own source.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { logLine } from "./log.mjs";
import { input, stepEnvironment, variable } from "./runner.mjs";

const suffix = process.platform === "win32" ? ".exe" : "";
const asset = `timebox_${process.platform.replace("win32", "windows")}_${process.arch.replace("x64", "amd64")}${suffix}`;
const sourceFolder = fileURLToPath(new URL("../..", import.meta.url));
const fullVersion = /^v?(\d+\.\d+\.\d+(?:-[\w.-]+)?)$/;
const downloadLimitMS = 120_000;
const buildLimitMS = 600_000;

/** A download that did not arrive, as opposed to one that arrived and is wrong. */
class Unavailable extends Error {}

/** Returns a path, or a name on PATH. */
export async function obtainBinary() {
  if (input("binary")) return input("binary");
  const asked = input("version");
  const version = fullVersion.exec(asked || (process.env.GITHUB_ACTION_REF ?? ""))?.[1];
  if (asked && !version) throw new Error(`version: ${JSON.stringify(asked)} is not of the form 1.2.3`);
  if (version) {
    const repository = process.env.GITHUB_ACTION_REPOSITORY || variable("GITHUB_REPOSITORY");
    const release = `${variable("GITHUB_SERVER_URL")}/${repository}/releases/download/v${version}`;
    try {
      return await oncePerJob(release, download);
    } catch (error) {
      if (asked || !(error instanceof Unavailable)) throw error;
      logLine(`timebox: ${error.message}`);
    }
  }
  return oncePerJob(sourceFolder, build);
}

/**
 * The runner empties RUNNER_TEMP between jobs.
 * @param {string} origin
 * @param {(origin: string, file: string) => Promise<void>} make
 */
async function oncePerJob(origin, make) {
  const folder = path.join(variable("RUNNER_TEMP"), `timebox-${sha256(origin).slice(0, 16)}`);
  const binary = path.join(folder, `timebox${suffix}`);
  if (!fs.existsSync(binary)) {
    const unfinished = path.join(folder, randomUUID());
    fs.mkdirSync(folder, { recursive: true });
    await make(origin, unfinished);
    fs.renameSync(unfinished, binary);
  }
  return binary;
}

/** @param {string | Buffer} content */
const sha256 = (content) => createHash("sha256").update(content).digest("hex");

/**
 * @param {string} release
 * @param {string} file
 */
async function download(release, file) {
  const checksums = (await get(`${release}/checksums.txt`)).toString().split("\n");
  const content = await get(`${release}/${asset}`);
  if (!checksums.includes(`${sha256(content)}  ${asset}`)) throw new Error(`${release}/${asset} does not match checksums.txt`);
  fs.writeFileSync(file, content, { mode: 0o755 });
}

/** @param {string} url */
async function get(url) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(downloadLimitMS) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const { cause, message } = /** @type {Error} */ (error);
    throw new Unavailable(`cannot download ${url}: ${(cause instanceof Error && cause.message) || message}`);
  }
}

/**
 * @param {string} source
 * @param {string} file
 */
async function build(source, file) {
  logLine("timebox: building it from the Action's source");
  // The job's settings for Go are meant for its own project, which may have an older Go or another target.
  const env = { ...stepEnvironment(), CGO_ENABLED: "0", GOTOOLCHAIN: "auto", GOWORK: "off", GOFLAGS: "", GOOS: "", GOARCH: "" };
  try {
    await promisify(execFile)("go", ["build", "-buildvcs=false", "-o", file, "."], { cwd: source, env, timeout: buildLimitMS });
  } catch (error) {
    const { code, killed } = /** @type {import("node:child_process").ExecFileException} */ (error);
    if (killed) throw new Error(`building timebox took more than ${buildLimitMS / 60_000} minutes`);
    if (code !== "ENOENT") throw error;
    throw new Error('building timebox needs Go. Set Go up in an earlier step, or give the input "version" or "binary".');
  }
}
