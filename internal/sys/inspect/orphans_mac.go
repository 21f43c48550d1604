//go:build darwin || standin

package inspect

import "slices"

// LosesOrphans says whether a descendant can get out of a supervisor's reach.
const LosesOrphans = true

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

// LostHolders returns the processes that may descend from the ancestor and have one of the files open.
// The files are named as by [Identify].
func LostHolders(files []string, ancestor int) []Process {
	older, ok := Get(ancestor)
	if !ok {
		return nil
	}
	all, _ := All()
	return slices.DeleteFunc(all, func(p Process) bool {
		if p.Exiting || !hangsBelowYoungerOrphan(p, older) {
			return true
		}
		readFiles(&p, true)
		return !slices.ContainsFunc(p.Files, func(f File) bool { return f.Path != "" && slices.Contains(files, f.Path) })
	})
}
