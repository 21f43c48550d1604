//go:build darwin || standin

package inspect

import (
	"slices"
	"time"

	"github.com/timebox/timebox/internal/sys/xnu"
)

// LosesOrphans says whether a descendant can get out of a supervisor's reach.
const LosesOrphans = true

// ReadsEnvironments says whether [Escapees] can go by a mark.
const ReadsEnvironments = false

// MayDescendFrom reports whether p could be a descendant of the ancestor, of which the links were lost:
// it hangs below an orphan that is the younger of the two.
func MayDescendFrom(p Process, ancestor int) bool {
	older, ok := Get(ancestor)
	return ok && hangsBelowYoungerOrphan(p, older)
}

func hangsBelowYoungerOrphan(p, older Process) bool {
	const launchd = 1
	for ok := true; ok && p.Start > older.Start; p, ok = Get(p.Parent) {
		if p.Parent == launchd {
			return true
		}
	}
	return false
}

// Escapees returns the processes that may descend from the ancestor and have one of the files open.
// The files are named as by [Identify]. The list is not complete if the system has hidden any such process.
func Escapees(files []string, _ string, ancestor int) (found []Process, complete bool) {
	origin, err := xnu.System().Process(ancestor)
	if err != nil || slices.Contains(files, "") {
		return nil, false
	}
	younger, err := describeAll(xnu.System().Since(origin))
	older, complete := describe(origin), err == nil
	for _, p := range younger {
		if p.Exiting || !hangsBelowYoungerOrphan(p, older) {
			continue
		}
		readFiles(&p, true)
		complete = complete && !p.FilesHidden
		if slices.ContainsFunc(p.Files, func(f File) bool { return slices.Contains(files, f.Path) }) {
			found = append(found, p)
		}
	}
	return found, complete
}

// HasFreshPID reports whether p started too recently for its pid to be another's yet, even if it is gone.
func HasFreshPID(p Process) bool {
	return time.Since(time.UnixMicro(int64(p.Start))).Abs() < xnu.ReuseTime
}
