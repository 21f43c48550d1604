//go:build unix

package packaging

import (
	"flag"
	"path/filepath"
	"testing"
)

var managers = flag.String("managers", "", "the absolute path of a node_modules with pnpm, yarn and berry, as .ci/packages installs it")

func manager(t *testing.T, pattern string) string {
	t.Helper()
	if *managers == "" {
		t.Skip("needs -managers")
	}
	found, err := only(filepath.Join(*managers, pattern))
	must(t, err)
	return found
}

func TestPnpm10(t *testing.T) {
	pnpm, b := manager(t, "pnpm10/bin/pnpm.cjs"), newProject(t)
	b.run("node", pnpm, "add", npmName)
	b.endsItsTreeOnKill(b.path(localLauncher))
}

func TestPnpm12(t *testing.T) {
	pnpm, b := manager(t, "@pnpm/exe.*/pnpm"), newProject(t)
	b.run(pnpm, "add", npmName)
	b.doesTheMainJob(b.path(localLauncher))
	b.endsItsTreeOnKill(b.path(localLauncher))
}

func TestYarn1(t *testing.T) {
	yarn, b := manager(t, "yarn/bin/yarn.js"), newProject(t)
	url, _ := registry()
	b.write(".yarnrc", "disable-self-update-check true\n")
	b.run("node", yarn, "add", "--ignore-scripts", "--cache-folder", t.TempDir(), "--registry", url, npmName)
	b.endsItsTreeOnKill(b.path(localLauncher))
}

func TestYarnPlugAndPlay(t *testing.T) {
	yarn, b := manager(t, "berry/bin/yarn.js"), newProject(t)
	b.run("node", yarn, "add", npmName)
	b.doesTheMainJob("node", yarn, "run", "timebox")
}
