package diagnose

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Finding is a diagnosis with the facts that its wording needs.
type Finding struct {
	envelope.Diagnosis
	// Lasted is how long the tree has been in this state, or 0 if that is unknown.
	Lasted time.Duration
	// Variant picks among the wordings of a kind.
	Variant Variant
	// Swallower is a program, such as tail, that holds the output back until its input ends.
	Swallower string
	// Title is the script that the process runs, if it is an interpreter.
	Title string
	// OtherSide is the second place of a deadlock that has two.
	OtherSide string
	// Test is the test that was under way, if a stack shows it.
	Test string
	// InCaller means that the stack is that of a process which waits for the one named.
	InCaller bool
	// OwnServer means that the peer is a server in the very same process.
	OwnServer bool
	// AtCallback means that the location is that of a callback which waits to be called.
	AtCallback bool
	// KeepsAlive names what keeps an idle event loop from ending.
	KeepsAlive []string
	// WantsInspector means that the process is a Node whose memory cannot be read.
	WantsInspector bool
	// Waker names what may yet end the wait of a blocked thread.
	Waker string
	// Growth is how fast memory grows, in bytes a second, for the variant Growing.
	Growth int64
	// Advancing means that the run was getting on, whatever it waited for at the last sample.
	Advancing bool
	// ExitFlag is the test runner's own flag for exiting when its tests are over.
	ExitFlag string
	// LibraryThread names the thread that remains, if none is in the user's code.
	LibraryThread string
	// Worker is the pid of the worker that has ended, if that was seen, for the variant WorkerLost.
	Worker int
}

// Variant is a special case of a kind.
type Variant uint8

// The variants.
const (
	Plain Variant = iota
	// Midway is a reply that began and then fell silent. Quiet is either that or a connection that is merely idle.
	Midway
	Quiet
	// LeftOpen is a connection that has had all its answers, and keeps an event loop alive.
	LeftOpen
	// Lingering is a server that has outlived the test runner.
	Lingering
	// Polling is a loop of small requests, and Refused one whose connections are refused.
	Polling
	Refused
	// WorkerLost is a wait for a pool, one of whose workers has ended.
	WorkerLost
	// Proxied is a wait for a proxy, which may not have reached the host behind it.
	Proxied
	// NotTaking is a peer that does not read what is sent to it.
	NotTaking
	// Unopened is a FIFO whose other end nobody opens, and Unwritten a pipe to which nobody writes.
	Unopened
	Unwritten
	// Background is a process that was stopped for touching the terminal.
	Background
	// Interactive is a pager or an editor.
	Interactive
	// OwnLock is a lock whose holder is in the tree too.
	OwnLock
	// HeldOpen is a pipe whose only writer is a process that was left behind.
	HeldOpen
	// Stuck is a thread that waits for another, as its stack shows, whatever the rest are doing.
	Stuck
	// IdleLoop is an event loop for which nothing can come, and Unvisited a test that waits for a client.
	IdleLoop
	Unvisited
	// Unsettled is an await that no timer and no request is known to end.
	Unsettled
	// MainReturned is a program that only its other threads keep alive.
	MainReturned
	// IdleHelpers is an event loop that only its idle workers or children keep alive.
	IdleHelpers
	// Growing is work whose memory grows fast, and Looping silent work that stays in the same calls.
	Growing
	Looping
	// Crashed is a watcher whose program has failed.
	Crashed
)

func found(kind envelope.Kind, p *inspect.Process) *Finding {
	f := &Finding{Diagnosis: envelope.Diagnosis{Kind: kind}}
	if p != nil {
		f.PID, f.Program = p.PID, text.OneLine(p.Name)
	}
	return f
}

// Unknown returns the finding that nothing is known, and why.
func Unknown(reason string) Finding {
	return Finding{Diagnosis: envelope.Diagnosis{Kind: envelope.KindUnknown, Reason: reason}}
}
