package xnu

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// Kin returns the members of the groups, the processes with the pids, and all that can be reached from
// those: their children, and the members of groups with their numbers. That includes zombies, and may
// include strangers, since a number proves nothing. The pids are those that an earlier look has found.
// If none of them has forked since, a sandbox that lists no children costs no search of the other processes.
func (k Kernel) Kin(groups, pids []int, mayHaveForked bool) ([]Process, error) {
	s := search{kernel: k, mayHaveForked: mayHaveForked, seen: map[int]bool{}, listed: map[int]bool{}}
	for _, group := range groups {
		s.addGroup(group)
	}
	for _, pid := range pids {
		s.addPID(pid)
		if !s.seen[pid] {
			s.addGroup(pid) // It may have made one before it ended.
		}
	}
	s.earlier = slices.DeleteFunc(slices.Clone(s.found), func(p Process) bool { return !slices.Contains(pids, p.PID) })
	for next := 0; next < len(s.found) && s.err == nil; next++ {
		p := s.found[next]
		if p.Group == p.PID {
			s.addGroup(p.PID)
		}
		if !p.Zombie {
			s.addChildren(p.PID)
		}
	}
	return s.found, s.err
}

// search is one call of Kin. Its first error ends it.
type search struct {
	kernel        Kernel
	mayHaveForked bool
	found         []Process
	// seen has the pids that were found, and listed the groups that were asked for.
	seen, listed map[int]bool
	// earlier are those that the look before this one had found too.
	earlier []Process
	// byParent is set once the kernel has refused to list a process's children.
	byParent map[int][]Process
	err      error
}

func (s *search) add(processes []Process, err error) {
	s.err = cmp.Or(s.err, err)
	for _, p := range processes {
		if !s.seen[p.PID] {
			s.seen[p.PID], s.found = true, append(s.found, p)
		}
	}
}

// addGroup leaves out groups 0 and 1, below which hangs every process there is.
func (s *search) addGroup(group int) {
	if group > 1 && !s.listed[group] {
		s.listed[group] = true
		s.add(s.kernel.processes(abi.KERN_PROC_PGRP, int32(group)))
	}
}

func (s *search) addPID(pid int) {
	if pid > 1 && !s.seen[pid] {
		s.add(s.kernel.each([]int{pid}))
	}
}

func (s *search) addChildren(parent int) {
	if s.byParent == nil {
		children, err := s.kernel.listPIDs(abi.PROC_PPID_ONLY, parent)
		if err == nil {
			for _, pid := range children {
				s.addPID(pid)
			}
			return
		}
		others, err := s.candidates()
		s.byParent, s.err = map[int][]Process{}, cmp.Or(s.err, err)
		for _, p := range others {
			s.byParent[p.Parent] = append(s.byParent[p.Parent], p)
		}
	}
	s.add(s.byParent[parent], nil)
}

// candidates returns at least those children that have started since the earlier look.
func (s *search) candidates() ([]Process, error) {
	if !s.mayHaveForked {
		return nil, nil
	}
	byStart := func(a, b Process) int { return cmp.Compare(a.Start, b.Start) }
	if len(s.earlier) > 0 {
		return s.kernel.Since(slices.MaxFunc(s.earlier, byStart))
	}
	return s.kernel.Since(slices.MinFunc(s.found, byStart))
}
