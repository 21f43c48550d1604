//go:build unix

package packaging

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const localLauncher = "node_modules/.bin/timebox"

// newProject returns a Node project whose package managers know only the test's registry, and run no install scripts.
func newProject(t *testing.T) *box {
	t.Helper()
	b := newBox(t, "node", "npm", "bash")
	url, err := registry()
	must(t, err)
	b.write("package.json", `{"name": "project", "private": true}`)
	b.write("../.npmrc", "registry="+url+"\nignore-scripts=true\nupdate-notifier=false\naudit=false\nfund=false\n")
	b.setenv("YARN_NPM_REGISTRY_SERVER="+url, "YARN_UNSAFE_HTTP_WHITELIST=127.0.0.1", "YARN_ENABLE_TELEMETRY=0")
	return b
}

func TestNpmInstall(t *testing.T) {
	b := newProject(t)
	b.run("npm", "install", npmName)
	_, err := only(b.path("node_modules/" + npmName + "-*"))
	must(t, err)
	b.doesTheMainJob(b.path(localLauncher))
	b.endsItsTreeOnKill(b.path(localLauncher))
	b.keepsIgnoredSignals(b.path(localLauncher))
}

func TestNpmGlobalInstall(t *testing.T) {
	b := newProject(t)
	b.run("npm", "install", "--global", "--prefix", b.path("global"), npmName)
	b.endsItsTreeOnKill(b.path("global/bin/timebox"))
}

func TestNpmInstallOfAPlatformsPackageHasNoLauncher(t *testing.T) {
	b := newProject(t)
	platform := runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	b.run("npm", "install", "--global", "--prefix", b.path("global"), npmName+"-"+platform)
	b.run("cmp", "global/bin/timebox", binary)
	b.endsItsTreeOnKill(b.path("global/bin/timebox"))
}

func TestNpx(t *testing.T) {
	b := newProject(t)
	equal(t, b.start("npx", "--yes", npmName, "--format=text", "sh", "-c", "echo hi; exit 3").exits(3), "hi\n")
}

func TestLauncher(t *testing.T) {
	b := newProject(t)
	b.run("npm", "install", npmName)
	launcher := b.path(localLauncher)
	b.setenv("CDPATH=/")
	b.underEachShell(func(in *box, shell []string) {
		words := []string{localLauncher, "--gnu", "60", "printf", "[%s]", "", "a  b", "*", `$(x)"'\`}
		equal(in.t, in.run(slices.Concat(shell, words)...), `[][a  b][*][$(x)"'\]`)
	})

	must(t, os.Symlink(launcher, b.path("timeout")))
	equal(t, b.run("sh", "timeout", "60", "echo", "plain"), "plain\n")
	equal(t, b.run("env", "-i", "PATH=/nowhere", b.path("timeout"), "60", "/bin/echo", "plain"), "plain\n")
}

func TestLauncherUnderNode(t *testing.T) {
	b := newProject(t)
	b.run("npm", "install", npmName)
	equal(t, b.start("node", localLauncher, "--format=text", "sh", "-c", "echo hi; exit 3").exits(3), "hi\n")
	var p *process
	gone := b.watchTree(func() { p = b.start("node", localLauncher, "--kill-after=0.1", "-c", holdingTree) })
	must(t, p.Process.Signal(syscall.SIGTERM))
	gone()
	equal(t, envelopeOf(t, p.exits(-1)).Get("error.code").Str, "CANCELLED")
}

func TestMissingPlatformPackage(t *testing.T) {
	b := newProject(t)
	b.run("npm", "install", "--omit=optional", npmName)
	for _, p := range []*process{b.start(b.path(localLauncher), "true"), b.start("node", localLauncher, "true")} {
		equal(t, p.exits(125), "")
		matches(t, p.stderr.String(), `^timebox: the package `+npmName+`-\w+-\w+ is missing\. .*optional dependencies\.\n$`)
	}
}

func TestWindowsShimCallsTheLauncherItself(t *testing.T) {
	b := newProject(t)
	b.run("npm", "install", "--package-lock-only", npmName)
	b.run("npm", "ci", "--omit=optional")
	const makeShim = `const npm = require("fs").realpathSync(process.argv[1]);
		require("module").createRequire(npm)("cmd-shim")(process.argv[2], "shim")`
	linked, err := filepath.EvalSymlinks(b.path(localLauncher))
	must(t, err)
	npmScript := strings.TrimSpace(b.run("npm", "exec", "-c", `echo "$npm_execpath"`))
	b.run("node", "-e", makeShim, npmScript, linked)
	matches(t, read(t, b.path("shim.cmd")), `\n"%dp0%\\node_modules\\[^"]*\\bin\\timebox" +%\*\r\n$`)
}
