//go:build !standin

package inspect

import (
	"os"
	"slices"
	"strings"
)

// InFleetingSandbox reports whether this process is in a pid namespace that is made to end with the
// command that it was made for, and then takes all its processes with it.
func InFleetingSandbox() bool {
	if os.Getpid() == 1 {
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
			// Bubblewrap stays as pid 1, under its own arguments, whatever its file is called.
			return slices.Contains(strings.Split(readFile(dir+"cmdline"), "\x00"), "--die-with-parent")
		}
		dir = "/proc/" + lineOf(status, "PPid") + "/"
	}
	return false
}
