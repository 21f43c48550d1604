//go:build unix

package packaging

import (
	"os"
	"strings"
	"testing"
)

// newWineBox has Node for Windows in its folder "node". Wine sees nothing outside the box.
func newWineBox(t *testing.T) *box {
	t.Helper()
	if *windowsNode == "" {
		t.Skip("needs -windows-node")
	}
	b := newReleaseBox(t, "unzip")
	cache, err := os.UserCacheDir()
	must(t, err)
	b.setenv("XDG_CACHE_HOME=" + cache)
	b.run("cp", "-RL", *windowsNode, "node")
	b.write("fail.js", `for (let i = 0; i < 6000; i++) console.log(i == 3000 ? "a.c:7: error: no such unit" : "unit " + i + " is fine");
		process.exitCode = 2;`)
	return b
}

// batch runs a line with cmd, which has node and npm on its PATH.
func (b *box) batch(line string) *process {
	b.t.Helper()
	b.write("line.cmd", "@echo off\r\nset \"PATH=%~dp0node;%PATH%\"\r\n"+line+"\r\n")
	// Wine gives a program streams that Node cannot always use, so cmd gets pipes.
	b.write("line.js", `const fs = require("fs"), done = require("child_process").spawnSync("cmd", ["/d", "/c", "line.cmd"]);
		fs.writeSync(1, done.stdout); fs.writeSync(2, done.stderr); process.exitCode = done.status;`)
	return b.start(checkout+"/.ci/wine", "node/node.exe", "line.js")
}

func (b *box) findsAFailureOnWindows(timebox string) {
	b.t.Helper()
	failure := envelopeOf(b.t, b.batch(timebox+" node fail.js").exits(2))
	matches(b.t, failure.Get("data.stdout").Str, `(?s)omitted.*a\.c:7: error: no such unit.*omitted`)
}

func TestWindowsArchive(t *testing.T) {
	b := newWineBox(t)
	b.run("unzip", "-q", released(t, "*_windows_amd64.zip"))
	equal(t, b.batch("timebox --version").exits(0), "timebox "+releaseVersion(t)+"\n")
	b.findsAFailureOnWindows("timebox")
	b.write("hang.js", `console.log("Phase 1/2: fetch\nPhase 2/2: upload"); setInterval(() => {}, 1000);`)
	hang := envelopeOf(t, b.batch("timebox 10s node hang.js").exits(124))
	equal(t, hang.Get("error.code").Str+" "+hang.Get("data.current_step").Str, "TIMEOUT upload")
}

func TestWindowsNpmInstall(t *testing.T) {
	b := newWineBox(t)
	b.write("package.json", "{}")
	b.run("cp", released(t, "npm/*.tgz"), "main.tgz")
	b.run("cp", released(t, "npm/platforms/*-win32-x64-*.tgz"), "platform.tgz")
	const install = `node node\node_modules\npm\bin\npm-cli.js install --offline --ignore-scripts `
	b.batch(install + "./main.tgz ./platform.tgz").exits(0)
	b.findsAFailureOnWindows(`node_modules\.bin\timebox`)
	echoed := b.batch(`node_modules\.bin\timebox --format text node -p "process.argv.slice(1).join('|')" "a & b" c!d`).exits(0)
	equal(t, strings.TrimSpace(echoed), "a & b|c!d")

	b.batch(install + "--global --prefix global ./main.tgz").exits(0)
	// From there only Node finds the project's platform package.
	b.findsAFailureOnWindows(`global\timebox`)
	const withoutNode = `set "PATH=nowhere" & `
	version := "timebox " + releaseVersion(t) + "\n"
	equal(t, b.batch(withoutNode+`node_modules\.bin\timebox --version`).exits(0), version)
	b.run("mv", "node_modules", "elsewhere")
	missing := b.batch(`global\timebox node fail.js`)
	missing.exits(125)
	matches(t, missing.stderr.String(), `timebox-win32-x64 is missing`)

	// A global install from a registry has the platform package inside the main one.
	b.run("mv", "elsewhere", "global/node_modules/"+npmName+"/node_modules")
	equal(t, b.batch(withoutNode+`global\timebox --version`).exits(0), version)
}

func TestWindowsNpmInstallOfThePlatformsPackage(t *testing.T) {
	b := newWineBox(t)
	b.run("cp", released(t, "npm/platforms/*-win32-x64-*.tgz"), "platform.tgz")
	b.batch(`node node\node_modules\npm\bin\npm-cli.js install --offline --ignore-scripts --global --prefix global ./platform.tgz`).exits(0)
	b.findsAFailureOnWindows(`global\timebox`)
	// Neither PowerShell nor Git's bash runs under Wine.
	for _, shim := range []string{"timebox", "timebox.ps1"} {
		matches(t, read(t, b.path("global/"+shim)), `(exec|&) "\$basedir/node_modules/[^"]*/timebox\.exe"`)
	}
}

// Git's bash cannot start programs under Wine, so this takes the Action only as far as a wait.
func TestWindowsAction(t *testing.T) {
	b := newWineBox(t)
	b.run("unzip", "-q", released(t, "*_windows_amd64.zip"))
	b.run("cp", "-R", checkout+"/packaging/action", "action")
	line := ""
	for _, pair := range []string{
		"GITHUB_ACTIONS=true", "RUNNER_TEMP=%~dp0", "GITHUB_OUTPUT=output", "GITHUB_STEP_SUMMARY=summary",
		"INPUT_BINARY=%~dp0timebox.exe", "INPUT_RUN=true", "INPUT_TIMEOUT=1s", "INPUT_WAIT-FOR=127.0.0.1:1",
	} {
		line += `set "` + pair + `" & `
	}
	commands, _, _ := parseLog(b.batch(line + `node action\main.mjs`).exits(124))
	matches(t, strings.Join(commands, "\n"), `^::error title=timebox%3A NOT_READY::.*$`)
	equal(t, parseOutputs(t, read(t, b.path("output")))["error-code"], "NOT_READY")
	matches(t, read(t, b.path("summary")), "NOT_READY")
}
