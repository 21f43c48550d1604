//go:build unix

package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// tiers has the packages from the top down. Each may import only those after it.
var tiers = strings.Fields(`. bench launcher cli mcp gnu run ops port jobclient supervisor attempts reach jobstore engine console render standstill diagnose project pipeline report
	progress capture excerpt stack sys/proc sys/inspect sys/ipc sys/xnu sys/arch sys option heartbeat envelope exitcodes text units version`)

func TestImportsGoOnlyDownward(t *testing.T) {
	needCheckout(t)
	const module = "github.com/timebox/timebox"
	tier := func(path string) int {
		name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimPrefix(path, module), "/"), "internal/")
		for _, family := range []string{"stack", "sys/xnu"} {
			if strings.HasPrefix(name, family+"/") {
				name = family
			}
		}
		return slices.Index(tiers, cmp.Or(name, "."))
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../..", "../../run").Output()
	must(t, err)
	ours := 0
	for line := range strings.Lines(string(listing)) {
		path, imports := strings.Fields(line)[0], strings.Fields(line)[1:]
		if !strings.HasPrefix(path, module) {
			continue
		}
		ours++
		mayCallTheSystem := regexp.MustCompile(`/(internal/sys|internal/gnu$|run$)`).MatchString(path)
		for _, imported := range imports {
			system := imported == "syscall" || imported == "os/signal" || strings.HasPrefix(imported, "golang.org/x/sys")
			if system && !mayCallTheSystem || strings.HasPrefix(imported, module) && (tier(path) < 0 || tier(imported) < tier(path)) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
	}
	equal(t, ours >= len(tiers)-2, true)
}

func TestOneFunctionSignalsAndOneReaps(t *testing.T) {
	needCheckout(t)
	var callers []string
	must(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "test/") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range regexp.MustCompile(`(?:unix|syscall)\.(Kill|Tgkill|PidfdSendSignal|Wait4)\(`).FindAllSubmatch(source, -1) {
			callers = append(callers, filepath.Base(path)+" "+string(match[1]))
		}
		return err
	}))
	equal(t, strings.Join(callers, ", "), strings.Join([]string{
		"monitor.go Kill",                            // Plain timeout(1), to its own group.
		"adopt_linux.go PidfdSendSignal",             // Only for Handle.Signal.
		"handle_unix.go Kill", "handle_unix.go Kill", // Handle.Signal, and the probe that sends nothing.
		"reaper_unix.go Wait4",
		"self_darwin.go Kill", "self_linux.go Tgkill", // To this process itself.
	}, ", "))
}

func needCheckout(t *testing.T) {
	t.Helper()
	if _, err := os.Stat("../../main.go"); err != nil {
		t.Skip("needs the sources")
	}
}
