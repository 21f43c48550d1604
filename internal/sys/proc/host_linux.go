//go:build !standin

package proc

import (
	"math"
	"os"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// runningImage leads to this process's program, whatever has become of its file.
const runningImage = "/proc/self/exe"

func readText(file string) string {
	content, _ := os.ReadFile(file)
	return strings.TrimSpace(string(content))
}

// InitReaps reports whether pid 1 can be trusted to reap orphans. In a container it may be any
// program, so there it must be a shell or one that is made for the job.
func InitReaps() bool {
	const initialNamespace = "pid:[4026531836]"
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	self, _ := os.Readlink("/proc/self")
	reapers := []string{
		"systemd", "init", "tini", "docker-init", "dumb-init", "catatonit", "s6-svscan", "bwrap", "bash", "dash", "sh",
	}
	return namespace == initialNamespace ||
		self == strconv.Itoa(os.Getpid()) && slices.Contains(reapers, readText("/proc/1/comm"))
}

// ProcessesAreScarce reports whether a limit of the user or the cgroup is so near that a command could
// reach it within milliseconds.
func ProcessesAreScarce() bool {
	const plenty = 2048
	var limit unix.Rlimit
	err := unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	return err != nil || limit.Cur < plenty || cgroupHeadroom() < plenty
}

// cgroupHeadroom is how many more tasks the tightest pids.max above this process allows.
func cgroupHeadroom() int {
	least := math.MaxInt
	for line := range strings.Lines(readText("/proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "pids" || !path.IsAbs(fields[2]) {
			continue
		}
		for group := fields[2]; ; group = path.Dir(group) {
			dir := path.Join("/sys/fs/cgroup", fields[1], group)
			if most, err := strconv.Atoi(readText(dir + "/pids.max")); err == nil {
				current, _ := strconv.Atoi(readText(dir + "/pids.current"))
				least = min(least, most-current)
			}
			if group == "/" {
				break
			}
		}
	}
	return least
}

// DropIdleCode gives back the pages of this program's code that are in memory. Most were touched only
// at the start, and the rest come back as they are needed.
func DropIdleCode() {
	inCode := uint64(reflect.ValueOf(DropIdleCode).Pointer())
	for line := range strings.Lines(readText("/proc/self/maps")) {
		span, rest, _ := strings.Cut(line, " ")
		from, to, _ := strings.Cut(span, "-")
		start, _ := strconv.ParseUint(from, 16, 64)
		end, _ := strconv.ParseUint(to, 16, 64)
		// Only a mapping of the file that was never written to can be read in again.
		if start <= inCode && inCode < end && strings.HasPrefix(rest, "r-xp") && strings.Contains(rest, "/") {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
		}
	}
}
