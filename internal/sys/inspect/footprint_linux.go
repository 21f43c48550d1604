//go:build !standin

package inspect

import "strings"

// OwnMemory returns each process's share of the memory that the system cannot simply drop, as it can
// pages of files. It takes some milliseconds a gigabyte.
func OwnMemory(processes []Process) []int64 {
	sizes, rollups := make([]int64, len(processes)), make(map[int]string, len(processes))
	for i, p := range processes {
		rollup, err := tryFile(procDir(p.PID) + "smaps_rollup")
		rollups[p.PID] = rollup
		switch {
		case err != nil:
			// It is hidden, the kernel is old, or it is gone and shows nothing here either.
			status := readFile(procDir(p.PID) + "status")
			sizes[i] = kibibytes(status, "RssAnon") + kibibytes(status, "RssShmem")
		case rollup == rollups[p.Parent]:
			// Between vfork and exec, a child shows its parent's memory.
		case lineOf(rollup, "Pss_Anon") == "":
			sizes[i] = kibibytes(rollup, "Pss")
		default:
			sizes[i] = kibibytes(rollup, "Pss_Anon") + kibibytes(rollup, "Pss_Shmem")
		}
	}
	return sizes
}

func kibibytes(content, key string) int64 {
	return int64(number(strings.TrimSuffix(lineOf(content, key), " kB"))) << 10
}
