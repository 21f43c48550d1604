//go:build !standin

package inspect

import (
	"os"
	"path"
	"slices"
	"strings"
)

// InFleetingSandbox reports whether this process is in a pid namespace that is made to end with the
// command that it was made for, and then takes all its processes with it.
func InFleetingSandbox() bool {
	// Claude Code's sandbox sets this, and always makes such a namespace.
	if os.Getpid() == 1 || os.Getenv("SANDBOX_RUNTIME") == "1" {
		return true
	}
	// /proc may be that of an outer namespace, so the way to our pid 1 is by its own numbers.
	dir := "/proc/self/"
	for range 64 {
		status := readFile(dir + "status")
		pids := strings.Fields(lineOf(status, "NSpid"))
		if len(pids) == 0 {
			return false
		}
		if pids[len(pids)-1] == "1" {
			return isSandboxInit(strings.Split(readFile(dir+"cmdline"), "\x00"))
		}
		dir = "/proc/" + lineOf(status, "PPid") + "/"
	}
	return false
}

// isSandboxInit knows the command lines of a fleeting sandbox's pid 1. Bubblewrap stays there under its own
// arguments, whatever its file is called. Claude Code and Codex put helpers of their own in its place.
func isSandboxInit(args []string) bool {
	return slices.Contains(args, "--die-with-parent") ||
		slices.Contains([]string{"apply-seccomp", "codex-linux-sandbox"}, path.Base(args[0]))
}
