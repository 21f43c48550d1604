//go:build !darwin && !standin

package inspect

// ResidentMemory returns what each process has in memory, in bytes. It is quick, and counts a shared
// page for each process that has it.
func ResidentMemory(processes []Process) []int64 {
	sizes := make([]int64, len(processes))
	for i, p := range processes {
		sizes[i] = p.Resident
	}
	return sizes
}
