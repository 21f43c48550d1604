//go:build darwin || standin

package inspect

import (
	"fmt"
	"strings"
)

// ResidentMemory returns what each process has in memory, in bytes.
func ResidentMemory(processes []Process) []int64 {
	output, _ := toolOutput("ps", "-A", "-o", "pid=,rss=")
	byPID := map[int]int64{}
	for line := range strings.Lines(output) {
		var pid int
		var kibibytes int64
		_, _ = fmt.Sscan(line, &pid, &kibibytes) // A line that is not understood names no process.
		byPID[pid] = kibibytes << 10
	}
	sizes := make([]int64, len(processes))
	for i, p := range processes {
		sizes[i] = byPID[p.PID]
	}
	return sizes
}

// OwnMemory is ResidentMemory, since ps does not show which pages are shared.
func OwnMemory(processes []Process) []int64 { return ResidentMemory(processes) }
