//go:build !standin

package inspect

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var (
	errNoProc   = errors.New("/proc is not available")
	errNoAccess = errors.New("/proc cannot be read")
)

// All returns every process that can be seen.
func All() ([]Process, error) {
	if !Available() {
		return nil, errNoProc
	}
	pids, ok := numbersIn("/proc")
	var all []Process
	for _, pid := range pids {
		if p, ok := Get(pid); ok {
			all = append(all, p)
		}
	}
	if !ok || !slices.ContainsFunc(all, func(p Process) bool { return p.PID == os.Getpid() }) {
		return nil, errNoAccess
	}
	return all, nil
}

// Kin returns at least the members of the groups, the processes with the pids, and their descendants.
func Kin(_, _ []int, _ bool) ([]Process, error) { return All() }

// SeesEveryProcess reports whether a list that All returns is complete, as it is not under hidepid.
func SeesEveryProcess() bool {
	if !Available() {
		return false
	}
	for mount := range strings.Lines(readFile("/proc/self/mounts")) {
		if strings.Contains(mount, " /proc ") && strings.Contains(mount, "hidepid=") && os.Geteuid() != 0 {
			return false
		}
	}
	return true
}

var hasChildrenFiles = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil && Available()
})

// Children lists a process's children, zombies and hidden ones included.
func Children(pid int) ([]int, error) {
	if !hasChildrenFiles() {
		return childrenByParent(pid)
	}
	threads, ok := numbersIn(procDir(pid) + "task")
	if !ok {
		return nil, errNoAccess
	}
	return childrenOfThreads(pid, threads)
}

func childrenOfThreads(pid int, threads []int) ([]int, error) {
	var children []int
	for _, thread := range threads {
		list, err := tryFile(procDir(pid) + "task/" + strconv.Itoa(thread) + "/children")
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESRCH) { // Those are a thread's end.
			return nil, errNoAccess
		}
		for child := range strings.FieldsSeq(list) {
			children = append(children, int(number(child)))
		}
	}
	return children, nil
}

// Descendants returns the living processes below pid, parents first.
func Descendants(pid int) ([]Process, error) {
	if !hasChildrenFiles() {
		all, err := All()
		return Below(all, func(p *Process) bool { return p.Parent == pid }), err
	}
	w := walk{seen: map[int]bool{pid: true}, all: sync.OnceValues(All)}
	// The second round finds those that were handed to pid while the first was under way.
	for range 2 {
		children, err := Children(pid)
		if err != nil {
			return nil, err
		}
		next := len(w.found)
		w.add(children, Process{PID: pid})
		for ; next < len(w.found); next++ {
			w.add(w.childrenOf(w.found[next]), w.found[next])
		}
	}
	return w.found, nil
}

// walk is a search down from one process.
type walk struct {
	found []Process
	seen  map[int]bool
	all   func() ([]Process, error)
}

func (w *walk) add(children []int, parent Process) {
	for _, pid := range children {
		if w.seen[pid] {
			continue
		}
		p, ok := Get(pid)
		if !ok {
			p, ok = hidden(pid, parent)
		}
		// A parent from elsewhere means that the pid has been reused since it was listed.
		if ok && p.State != Zombie && w.seen[p.Parent] {
			w.seen[pid], w.found = true, append(w.found, p)
		}
	}
}

// hidden reports false for a process that has no entry because it is gone.
func hidden(pid int, parent Process) (Process, bool) {
	group, err := unix.Getpgid(pid)
	return Process{
		PID: pid, Parent: parent.PID, ParentStart: parent.Start, Group: group, Name: "a hidden process", Hidden: true,
	}, err == nil
}

func (w *walk) childrenOf(p Process) (children []int) {
	switch {
	case p.Hidden:
		all, _ := w.all()
		for _, other := range all {
			if other.Parent == p.PID {
				children = append(children, other.PID)
			}
		}
	case p.ThreadCount > 1:
		children, _ = Children(p.PID)
	default:
		children, _ = childrenOfThreads(p.PID, []int{p.PID})
	}
	return children
}
