//go:build unix

package proc

import (
	"syscall"
	"testing"
)

// These tests only list. Nothing here may send a signal, since a failure would aim it at strangers.

func TestUnknownCommandHasNoTree(t *testing.T) {
	// Process group 0 is that of pid 1 on many systems, and so the root of every process.
	for _, pid := range []int{-1, 0, 1} {
		orphans := (&Guardian{root: pid}).Orphans()
		if members, _ := orphans.Members(); len(members) > 0 || !orphans.Empty() {
			t.Errorf("pid %d has %d members", pid, len(members))
		}
		orphans.Close()
	}
}

func TestTreeNeverIncludesThisProcessOrItsAncestors(t *testing.T) {
	for _, pid := range []int{syscall.Getpid(), syscall.Getppid(), syscall.Getpgrp()} {
		if members, _ := (&Tree{root: pid}).Members(); len(members) > 0 {
			t.Errorf("pid %d has %d members", pid, len(members))
		}
	}
}
