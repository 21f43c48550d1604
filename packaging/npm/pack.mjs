// Packs the npm packages of the binaries that goreleaser has built, into DIST/npm.
// Usage: node packaging/npm/pack.mjs DIST, from the folder in which goreleaser ran.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { withShebangHiddenFromNpm } from "./shebang.mjs";

/** @typedef {{ type: string, path: string, goos: string, goarch: string }} Artifact */

const name = "@timebox/timebox";
/** @type {Record<string, string>} */
const nodeNames = { linux: "linux", darwin: "darwin", windows: "win32", amd64: "x64", arm64: "arm64" };

const dist = process.argv[2];
if (!dist) throw new Error("usage: node packaging/npm/pack.mjs DIST");

/** @param {string} file relative to this one */
const source = (file) => fs.readFileSync(new URL(file, import.meta.url), "utf8");
/** @param {string} file */
const fromDist = (file) => JSON.parse(fs.readFileSync(path.join(dist, file), "utf8"));

/** @type {string} */
const version = fromDist("metadata.json").version;
/** @type {Artifact[]} */
const artifacts = fromDist("artifacts.json");
const common = { version, license: "MIT", repository: { type: "git", url: "git+https://github.com/timebox/timebox.git" } };

/**
 * @param {string} destination
 * @param {{ name: string } & Record<string, unknown>} manifest
 * @param {Record<string, string | Buffer>} programs by their paths in the package
 * @param {string} readme
 */
function pack(destination, manifest, programs, readme) {
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), "timebox-npm-"));
  try {
    const texts = {
      "package.json": JSON.stringify({ ...manifest, ...common }, null, 2) + "\n",
      "README.md": readme,
      LICENSE: source("../../LICENSE"),
    };
    for (const [file, content] of Object.entries({ ...texts, ...programs })) {
      fs.mkdirSync(path.dirname(path.join(stage, file)), { recursive: true });
      fs.writeFileSync(path.join(stage, file), content);
      fs.chmodSync(path.join(stage, file), file in programs ? 0o755 : 0o644);
    }
    fs.mkdirSync(destination, { recursive: true });
    execFileSync("npm", ["pack", "--loglevel=warn", "--pack-destination", path.resolve(destination)], { cwd: stage, stdio: "inherit" });
  } finally {
    fs.rmSync(stage, { recursive: true });
  }
}

// goreleaser lists each binary twice: as built, and as an asset of the release.
const binaries = new Map(artifacts.filter((a) => a.type === "Binary").map((a) => [`${nodeNames[a.goos]}-${nodeNames[a.goarch]}`, a.path]));
if (binaries.size === 0) throw new Error(`${dist}/artifacts.json lists no binary`);
fs.rmSync(path.join(dist, "npm"), { recursive: true, force: true });

for (const [platform, binary] of binaries) {
  const [system, cpu] = platform.split("-");
  const description = `The timebox binary for ${platform}`;
  // There is no "libc": the binary is static, and so serves glibc and musl alike.
  // It can be installed by itself where the main package's launcher is in the way: on Windows only cmd can run that,
  // and on macOS its sh never gets the variables DYLD_*.
  const bin = { timebox: system === "win32" ? "timebox.exe" : "timebox" };
  const manifest = { name: `${name}-${platform}`, description, os: [system], cpu: [cpu], preferUnplugged: true, bin };
  const programs = { [bin.timebox]: fs.readFileSync(binary) };
  pack(path.join(dist, "npm/platforms"), manifest, programs, `${description}. Install \`${name}\`, which brings it along.\n`);
}

pack(
  path.join(dist, "npm"),
  {
    name,
    description: "Run a command under a time limit, and say why it hung",
    keywords: ["timeout", "hang", "retry", "ci", "agent", "mcp"],
    type: "commonjs",
    // npm drops all of a name up to a colon, and so takes the second. Others ignore that one and keep the first, as
    // they must: pnpm 12 would paste the rest of a hidden shebang into its shim, and comment out the arguments.
    // The two stay in this order if a registry sorts them.
    bin: { timebox: "bin/timebox.sh", "windows:timebox": "bin/timebox" },
    optionalDependencies: Object.fromEntries([...binaries.keys()].map((platform) => [`${name}-${platform}`, version])),
  },
  {
    "bin/timebox.sh": source("bin/timebox.sh"),
    "bin/timebox": withShebangHiddenFromNpm(source("bin/timebox.sh")),
    "bin/timebox.cjs": source("bin/timebox.cjs"),
    // cmd may miss a label in a file whose lines end in LF alone.
    "bin/timebox.cmd": source("bin/timebox.cmd").replace(/\r?\n/g, "\r\n"),
  },
  source("../../README.md"),
);
