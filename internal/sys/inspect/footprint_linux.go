//go:build !standin

package inspect

import (
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/text"
)

// ResidentMemory is quick. It counts the pages of files too, and a shared page for each process that has it.
func ResidentMemory(processes []Process) []Footprint {
	footprints := make([]Footprint, len(processes))
	for i, p := range processes {
		if p.Resident == 0 && p.ThreadCount > 1 {
			thread, _ := parseStat(readFile(memoryDir(&p) + "stat"))
			p.Resident = thread.Resident
		}
		footprints[i] = Footprint{Mapped: p.Resident, Hidden: p.Hidden || !offered().resident}
	}
	return footprints
}

// OwnMemory returns the memory that the system cannot simply drop, as it can pages of files. It takes some
// milliseconds a gigabyte. Where the system does not mark forks, it also sets Forked.
func OwnMemory(processes []Process) []Footprint {
	if !offered().ancestry {
		markForks(processes)
	}
	footprints, rollups := make([]Footprint, len(processes)), make(map[int]string, len(processes))
	for i, p := range processes {
		dir := memoryDir(&p)
		rollup := readFile(dir + "smaps_rollup")
		rollups[p.PID] = rollup
		switch {
		case lineOf(rollup, "Pss_Anon") == "":
			// It is not dumpable, or the kernel is older than 5.3.
			footprints[i] = footprintWithoutShares(dir)
			footprints[i].Hidden = footprints[i].Hidden || p.Hidden
		case rollup != rollups[p.Parent]: // Between vfork and exec, a child shows its parent's memory.
			footprints[i].Share = kibibytes(rollup, "Pss_Anon") + kibibytes(rollup, "Pss_Shmem")
		}
	}
	return footprints
}

func footprintWithoutShares(dir string) Footprint {
	status := readFile(dir + "status")
	if lineOf(status, "VmRSS") == "" || lineOf(status, "RssAnon") != "" {
		return Footprint{Inherited: kibibytes(status, "RssAnon"), Mapped: kibibytes(status, "RssShmem")}
	}
	// This is gVisor, whose Pss counts a shared page in full, or a kernel older than 4.5.
	smaps, err := tryFile(dir + "smaps")
	footprint := sumMappings(smaps)
	footprint.Hidden = err != nil && readFile(dir+"status") != ""
	return footprint
}

// sumMappings reads /proc/PID/smaps.
func sumMappings(smaps string) (f Footprint) {
	isSharedMemory := false
	for line := range strings.Lines(smaps) {
		key, _, _ := strings.Cut(line, " ")
		switch {
		case !strings.HasSuffix(key, ":"):
			fields := strings.Fields(line)
			isSharedMemory = len(fields) >= 5 && strings.HasSuffix(fields[1], "s") &&
				(len(fields) == 5 || text.ContainsAny(fields[5], "/dev/zero", "/dev/shm/", "/memfd:", "/SYSV"))
		case key == "Anonymous:" && !isSharedMemory:
			f.Inherited += kibibytes(line, "Anonymous")
		case key == "Rss:" && isSharedMemory:
			f.Mapped += kibibytes(line, "Rss")
		}
	}
	return f
}

// markForks goes by the auxiliary vector, which a fork inherits and an exec fills with new addresses.
func markForks(processes []Process) {
	seen := make(map[string]bool, len(processes))
	for i := range processes {
		vector := readFile(procDir(processes[i].PID) + "auxv")
		processes[i].Forked, seen[vector] = seen[vector], true
	}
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
