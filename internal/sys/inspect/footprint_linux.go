//go:build !standin

package inspect

import (
	"strconv"
	"strings"
)

// ResidentMemory is quick. It counts the pages of files too, and a shared page for each process that has it.
func ResidentMemory(processes []Process) []Footprint {
	footprints := make([]Footprint, len(processes))
	for i, p := range processes {
		if p.Resident == 0 && p.ThreadCount > 1 {
			thread, _ := parseStat(readFile(memoryDir(&p) + "stat"))
			p.Resident = thread.Resident
		}
		footprints[i] = Footprint{Mapped: p.Resident, Hidden: p.Hidden}
	}
	return footprints
}

// OwnMemory returns the memory that the system cannot simply drop, as it can pages of files. It takes some
// milliseconds a gigabyte.
func OwnMemory(processes []Process) []Footprint {
	footprints, rollups := make([]Footprint, len(processes)), make(map[int]string, len(processes))
	for i, p := range processes {
		dir := memoryDir(&p)
		rollup := readFile(dir + "smaps_rollup")
		rollups[p.PID] = rollup
		switch {
		case lineOf(rollup, "Pss_Anon") == "":
			// It is not dumpable, or the kernel is older than 5.3.
			status := readFile(dir + "status")
			footprints[i] = Footprint{
				Inherited: kibibytes(status, "RssAnon"), Mapped: kibibytes(status, "RssShmem"),
				Hidden: p.Hidden || lineOf(status, "VmRSS") != "" && lineOf(status, "RssAnon") == "",
			}
		case rollup != rollups[p.Parent]: // Between vfork and exec, a child shows its parent's memory.
			footprints[i].Share = kibibytes(rollup, "Pss_Anon") + kibibytes(rollup, "Pss_Shmem")
		}
	}
	return footprints
}

// memoryDir is the folder that shows a process's memory. Once its first thread has ended, only the others do.
func memoryDir(p *Process) string {
	dir := procDir(p.PID)
	if p.Resident > 0 || p.ThreadCount <= 1 {
		return dir
	}
	threads, _ := numbersIn(dir + "task")
	for _, id := range threads {
		if id != p.PID {
			return dir + "task/" + strconv.Itoa(id) + "/"
		}
	}
	return dir
}

func kibibytes(content, key string) int64 {
	return int64(number(strings.TrimSuffix(lineOf(content, key), " kB"))) << 10
}
