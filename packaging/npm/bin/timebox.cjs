// Runs the binary as a child, where only Node can find it: under Yarn 2 and later, and in unusual layouts on Windows.
"use strict";
const { spawn } = require("node:child_process");
const { constants } = require("node:os");

const onWindows = process.platform === "win32";
const platformPackage = `@timebox/timebox-${process.platform}-${process.arch}`;

/** @type {(message: string) => never} */
const fail = (message) => {
  console.error(`timebox: ${message}`);
  process.exit(125);
};

function findBinary() {
  try {
    return require.resolve(`${platformPackage}/timebox${onWindows ? ".exe" : ""}`);
  } catch {
    fail(`the package ${platformPackage} is missing. Install again on this machine, without omitting optional dependencies.`);
  }
}

/** @type {NodeJS.Signals[]} */
const cancels = onWindows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
// On Windows the console tells the child too, and kill() would end it without an envelope.
for (const signal of cancels) process.on(signal, () => onWindows || child.kill(signal));

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 125);
  if (signal) process.removeAllListeners(signal).kill(process.pid, signal);
});
