//go:build !standin

package inspect

import (
	"path"
	"strings"
)

// MemoryKills counts the processes that the kernel has killed for want of memory in this process's cgroup.
func MemoryKills() (count uint64, known bool) {
	return memoryKills(readFile("/proc/self/cgroup"), "/sys/fs/cgroup")
}

func memoryKills(membership, mount string) (count uint64, known bool) {
	for line := range strings.Lines(membership) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		name := "memory.events"
		if controller == "memory" {
			name = "memory.oom_control"
		} else if controller != "" {
			continue
		}
		// A container may have only its own group mounted, and a group may leave the counting to one above.
		for group = path.Join("/", group); ; group = path.Dir(group) {
			_, after, found := strings.Cut(readFile(path.Join(mount, controller, group, name)), "\noom_kill ")
			if found {
				digits, _, _ := strings.Cut(after, "\n")
				return number(digits), true
			}
			if group == "/" {
				break
			}
		}
	}
	return 0, false
}
