//go:build unix

package proc

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// strangers are the children that this process had before a tree began, as after "server & exec
// timebox" or an earlier run, and their process groups. They are not the tree's.
type strangers struct{ pids, groups []int }

// findStrangers fails if there are some that cannot be listed.
func findStrangers() (strangers, error) {
	if !hasChild(anyChild, 0) {
		return strangers{}, nil
	}
	pids, err := inspect.Children(os.Getpid())
	s := strangers{pids: pids, groups: append([]int{unix.Getpgrp()}, pids...)}
	for _, pid := range pids {
		if group, err := unix.Getpgid(pid); err == nil {
			s.groups = append(s.groups, group)
		}
	}
	return s, err
}

// hasAllChildren reports whether every child of this process is the tree's.
func (t *Tree) hasAllChildren() bool {
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	others := len(reaper.children) + reaper.starting
	if t.command != nil && !t.command.reaped {
		others--
	}
	return others == 0 && len(t.strangers.pids) == 0
}

// owns reports whether a child of this process is the tree's, as far as pids and groups show.
func (t *Tree) owns(child int) bool {
	group, _ := unix.Getpgid(child)
	sys.Waiting.Lock()
	defer sys.Waiting.Unlock()
	startedByAnother := func(pid int) bool { return reaper.children[pid] != nil && reaper.children[pid] != t.command }
	return !startedByAnother(child) && !startedByAnother(group) &&
		!slices.Contains(t.strangers.pids, child) && !slices.Contains(t.strangers.groups, group)
}

// children lists our own children that belong to the tree, zombies included.
func (t *Tree) children() []int {
	children, err := inspect.Children(os.Getpid())
	if err != nil {
		children = t.probe.children()
	}
	if t.hasAllChildren() {
		return children
	}
	return slices.DeleteFunc(children, func(pid int) bool { return !t.owns(pid) })
}

// childProbe finds our children where nothing lists them, by asking the kernel about each pid in turn.
// Asking about all takes a second or two, so the search goes on from call to call.
type childProbe struct {
	// fruitful are the first pids of the blocks in which children were found.
	fruitful []int
	searched int
}

const probeBlock, pidLimit = 1 << 12, 1 << 22

func (p *childProbe) children() []int {
	var children []int
	for _, first := range p.fruitful {
		children = append(children, childrenFrom(first)...)
	}
	const maxTime = 15 * time.Millisecond
	for began := time.Now(); len(children) == 0 && hasChild(anyChild, 0) && time.Since(began) < maxTime; p.searched++ {
		// Pids are handed out in order: upwards from our own and, after a wrap, from the bottom.
		origin := [2]int{os.Getpid(), 0}[p.searched%2]
		first := (origin + p.searched/2*probeBlock) % pidLimit
		children = childrenFrom(first)
		if len(children) > 0 {
			p.fruitful = append(p.fruitful, first)
		}
	}
	return children
}

func childrenFrom(first int) (children []int) {
	for pid := max(first, 2); pid < first+probeBlock; pid++ {
		if hasChild(byPID, pid) {
			children = append(children, pid)
		}
	}
	return children
}
