//go:build unix

package packaging

import (
	"flag"
	"path/filepath"
	"testing"
)

var managers = flag.String("managers", "", "the absolute path of a node_modules with pnpm, yarn and berry, as .ci/packages installs it")

func managerScript(t *testing.T, path string) string {
	t.Helper()
	if *managers == "" {
		t.Skip("needs -managers")
	}
	return filepath.Join(*managers, path)
}

func TestPnpm(t *testing.T) {
	pnpm, b := managerScript(t, "pnpm/bin/pnpm.cjs"), newProject(t)
	b.run("node", pnpm, "add", npmName)
	b.doesTheMainJob(b.path(localLauncher))
}

// By default pnpm puts a script of its own in front, which stays as the parent.
func TestPnpmWithLinks(t *testing.T) {
	pnpm, b := managerScript(t, "pnpm/bin/pnpm.cjs"), newProject(t)
	b.run("node", pnpm, "add", "--config.prefer-symlinked-executables=true", npmName)
	b.endsItsTreeOnKill(b.path(localLauncher))
}

func TestYarn1(t *testing.T) {
	yarn, b := managerScript(t, "yarn/bin/yarn.js"), newProject(t)
	url, _ := registry()
	b.write(".yarnrc", "disable-self-update-check true\n")
	b.run("node", yarn, "add", "--ignore-scripts", "--registry", url, npmName)
	b.endsItsTreeOnKill(b.path(localLauncher))
}

func TestYarnPlugAndPlay(t *testing.T) {
	yarn, b := managerScript(t, "berry/bin/yarn.js"), newProject(t)
	b.run("node", yarn, "add", npmName)
	b.doesTheMainJob("node", yarn, "run", "timebox")
}
