// Package stack says where the threads of a running program stand. Each runtime has a small reader
// in a package below this one.
//
// A reader races with the program and may meet any bytes. It gives no frames rather than wrong ones,
// returns soon after its context ends, and never reports a variable's value or a line of source.
package stack

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// Target is a process as a reader sees it.
type Target interface {
	// ReaderAt reads its memory by address, without stopping it.
	io.ReaderAt
	// Process is the snapshot that led to this reading, with its threads and files.
	Process() *inspect.Process
	Mappings() []inspect.Mapping
	// Executable is the path of its program, and Dir its working folder.
	Executable() string
	Dir() string
	// Open opens a regular file under the path by which the process knows it.
	Open(path string) (inspect.Image, error)
	// Registers says where a thread stands. A thread that is running is stopped for a moment, unless
	// the process must not be disturbed.
	Registers(ctx context.Context, thread int) (arch.Registers, error)
	// Pause is like Registers, but keeps the thread stopped until resume is called. That reports whether the thread
	// has stayed where it was.
	Pause(ctx context.Context, thread int) (registers arch.Registers, resume func() bool, err error)
}

// Reader reads the stacks of one runtime.
type Reader func(ctx context.Context, target Target) (*Dump, error)

// ErrOtherRuntime is how a Reader says, at almost no cost, that the process is not of its runtime.
var ErrOtherRuntime = errors.New("another runtime")

// ErrUnknownBuild is in the error of a reader that has no layout for this version or build of its runtime.
var ErrUnknownBuild = errors.New("cannot be read")

// Dump is the stacks of one process.
type Dump struct {
	// Threads are the program's threads, goroutines or tasks, without the runtime's own. They are
	// in the order of [Rank], so the one that most likely explains a hang comes first.
	Threads []Thread
	// MainReturned means that the program's main function is over, and other threads keep it alive.
	MainReturned bool
	// TestsOver means that it has run all its tests, though its runner says so only when it exits.
	TestsOver bool
	// RunnerReturned means that no function of a JavaScript runner's is waiting, as one does during a global teardown.
	RunnerReturned bool
	// Undecided means that several threads may explain the hang, and their order says nothing.
	Undecided bool
	// KeepsAlive names what keeps an event loop from ending, if no work of the program's is known to be under way.
	KeepsAlive []string
	// HasHelper means that one of those is a worker or a child. OnlyHelpers means that all are, or are channels, and
	// that no await is pending.
	HasHelper, OnlyHelpers bool
	// HasTimer means that one of those is a timer.
	HasTimer bool
	// HiddenTimers means that the runtime has timers which belong to no thread, and may wake a blocked one.
	HiddenTimers bool
	// HiddenThreads means that it has other threads or tasks than these.
	HiddenThreads bool
	// Shell means that the process runs other programs one after another, and leaves the work to them.
	Shell bool
}

// HasOwnFrame reports whether any thread is in the user's code. A nil Dump has none.
func (d *Dump) HasOwnFrame() bool {
	return d != nil && slices.ContainsFunc(d.Threads, func(t Thread) bool { return HasOwn(t.Frames) })
}

// OnlyKeptAlive reports whether it is an event loop in which nothing is known to be under way. A nil Dump is not.
func (d *Dump) OnlyKeptAlive() bool { return d != nil && len(d.KeepsAlive) > 0 }

// HasOwn reports whether any frame is in the user's code.
func HasOwn(frames []Frame) bool {
	return slices.ContainsFunc(frames, func(f Frame) bool { return f.Own })
}

// Disown marks frames as not the user's.
func Disown(frames []Frame) {
	for i := range frames {
		frames[i].Own = false
	}
}

// Thread is a thread, a goroutine or a task.
type Thread struct {
	// ID is the system's id of the thread that runs it, or 0 if there is none or that is unknown.
	ID int
	// Frames has the innermost first.
	Frames []Frame
	// Test is the name of the test that it runs, as the runner would print it, if the stack shows one.
	Test string
	// RunsTest means that it is the test's own thread, and not one that has taken the name from that.
	RunsTest bool
	Wait     Wait
	Role     Role

	// The rest is what its LibraryCalls show, beyond the Wait.

	// TakesLock tells a thread that cannot get a lock from one that waits for work.
	TakesLock bool
	// RunsChild means that it is inside a call that runs a child process, whatever that call waits on now.
	RunsChild bool
	// UsesPool means that it is inside a library that hands work to other processes or threads.
	UsesPool bool
	// InExecutor means that a scheduler of tasks has parked it, and another thread may poll on its behalf.
	InExecutor bool
	// AwaitsPromise means that it is a chain of JavaScript's awaits, and Unawaited that neither a test nor the
	// program's main function is known to wait for that.
	AwaitsPromise, Unawaited bool
	// Uncalled means that it is no thread, but the callback of something that keeps an event loop alive.
	Uncalled bool
}

// InnermostOwn is the index of the first frame in the user's code, or -1.
func (t Thread) InnermostOwn() int {
	return slices.IndexFunc(t.Frames, func(f Frame) bool { return f.Own })
}

// OutermostOwn is the index of the last frame in the user's code, or -1.
func (t Thread) OutermostOwn() int {
	for i, frame := range slices.Backward(t.Frames) {
		if frame.Own {
			return i
		}
	}
	return -1
}

// LibraryCalls are the frames that the user's code has led to, or all if there is none of the user's.
func (t Thread) LibraryCalls() []Frame {
	if own := t.InnermostOwn(); own >= 0 {
		return t.Frames[:own]
	}
	return t.Frames
}

// CallsFunction reports whether the name of one of its LibraryCalls contains one of the given parts.
func (t Thread) CallsFunction(parts ...string) bool {
	return slices.ContainsFunc(t.LibraryCalls(), func(f Frame) bool { return text.ContainsAny(f.Function, parts...) })
}

// CallsFile is like CallsFunction for the paths of their files.
func (t Thread) CallsFile(parts ...string) bool {
	return slices.ContainsFunc(t.LibraryCalls(), func(f Frame) bool { return text.ContainsAny(f.File, parts...) })
}

// Frame is one call. File is as the program has it, made absolute where that can be done, and Line
// is 0 if unknown.
type Frame struct {
	Function string
	File     string
	Line     int
	// Own means that it is the user's code, not that of the runtime, the standard library or a dependency. Beneath a
	// test none is, since what starts a runner is no part of the test.
	Own bool
	// TopLevel means that it is the body of a file, outside any function.
	TopLevel bool
}

// Wait is what the runtime itself shows a thread to be doing.
type Wait uint8

// The waits.
const (
	// Unclear leaves the question to the system call that the thread is in.
	Unclear Wait = iota
	Running
	// Blocked waits, with no timeout, for another thread: on a lock, a channel, a queue or a future.
	Blocked
	// Timed will wake by itself.
	Timed
	// ForIO waits for a socket or file, and ForClient for a connection to accept.
	ForIO
	ForClient
	ForChild
)
