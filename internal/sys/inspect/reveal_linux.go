//go:build !standin

package inspect

import (
	"context"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// RevealCalls returns a copy of a snapshot with the calls that only ptrace shows, as far as the context leaves
// time. That wakes each blocked thread, as a stop and a continuation would, so it is only for a tree that is
// about to be ended. It reports false if it has nothing to add, as wherever /proc has the calls.
func RevealCalls(ctx context.Context, snapshot Snapshot) (Snapshot, bool) {
	if !Available() || offered().calls {
		return snapshot, false
	}
	return revealCalls(ctx, snapshot)
}

func revealCalls(ctx context.Context, snapshot Snapshot) (_ Snapshot, revealed bool) {
	snapshot.Processes = slices.Clone(snapshot.Processes)
	// The innermost processes come last, and matter most.
	for i := len(snapshot.Processes) - 1; i >= 0 && ctx.Err() == nil; i-- {
		p := &snapshot.Processes[i]
		p.Threads, p.Files = slices.Clone(p.Threads), slices.Clone(p.Files)
		for j := range p.Threads {
			t := &p.Threads[j]
			if t.Call == CallHidden && t.State == Sleeping && !p.Unproved && ctx.Err() == nil {
				revealCall(ctx, p, t)
				revealed = revealed || t.Call != CallHidden
			}
		}
	}
	if revealed {
		attachLocks(snapshot.Processes)
	}
	return snapshot, revealed
}

func revealCall(ctx context.Context, p *Process, t *Thread) {
	now, exists := parseStat(readFile(procDir(p.PID) + "stat"))
	if !exists || !now.Same(p) || hasEnded(threadDir(p.PID, t.ID)) {
		return
	}
	stopped := &tracee{pid: p.PID, thread: t.ID}
	_, resume, err := pauseThread(ctx, stopped)
	if err != nil {
		return
	}
	n, args, inCall := callIn(&stopped.raw)
	resume()
	if !inCall {
		return
	}
	c := call{process: p, thread: t, args: args}
	c.classify(n)
	switch {
	case n == unix.SYS_OPENAT && c.opensFIFO():
		t.Call = CallOpenFIFO
	case t.Call == CallPoll && c.emptyEpoll:
		c.inferEpoll()
	}
}

func (c *call) opensFIFO() bool {
	name := cString(readMemory(c.process.PID, c.args[1], unix.PathMax))
	if path.IsAbs(name) {
		return isFIFO(procDir(c.process.PID) + "root" + name)
	}
	return int32(c.args[0]) == unix.AT_FDCWD && isFIFO(procDir(c.process.PID)+"cwd/"+name)
}

// inferEpoll is for a system that does not list what an epoll descriptor watches. That is known all the same
// if the process has nothing to wait for but its own means of waking itself.
func (c *call) inferEpoll() {
	p := c.process
	for i := range p.Files {
		switch file := &p.Files[i]; {
		case file.Path == "anon_inode:[eventfd]", p.HasBothEnds(file):
			c.addWait(file.FD, unix.POLLIN)
		case file.Kind == FileRegular, file.Kind == FileEpoll, file.Path == "/dev/null", file.FD == 1, file.FD == 2:
		default:
			c.thread.Call, c.thread.Waits, c.thread.Timed, c.thread.Timeout = CallHidden, nil, false, 0
			return
		}
	}
}
