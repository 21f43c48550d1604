// Package cli is the command line: it picks the verb, parses its flags and delivers the reply.
package cli

import (
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/gnu"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/role"
	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/supervisor"
	"github.com/timebox/timebox/internal/version"
)

// Main carries out a command line and returns the exit code.
func Main(args []string, start role.Start) int {
	if name, _, ok := role.GNU(args); ok {
		// Package early has done all of timeout(1) but --version.
		return gnu.Print(name, "timeout (timebox) "+version.String()+"\n")
	}
	call := &ops.Call{Began: start.Began, Signals: start.Signals, Console: console.Stderr()}
	if start.SupervisorPID != 0 {
		call.Spare = supervisor.Attach(start.SupervisorPID, start.Link)
	}
	<-start.Catching
	call.Delivery.Indent = term.IsTerminal(1)
	reply := dispatch(call, args[min(1, len(args)):])
	if call.Spare != nil {
		call.Spare.Dismiss()
	}
	if !reply.Delivered {
		deliver(call, &reply)
	}
	if reply.Signal != 0 {
		if group := syscall.Getpgrp(); reply.ToGroup && group > 1 {
			_ = syscall.Kill(-group, reply.Signal)
		}
		signals.Die(reply.Signal)
	}
	return reply.ExitCode
}

func deliver(call *ops.Call, reply *ops.Reply) {
	reply.Report.Envelope.Meta.DurationMS = time.Since(call.Began).Milliseconds()
	sealed, encoded := call.Console.Seal(call.Delivery, reply.Report, nil)
	reply.ExitCode = sealed.Meta.ExitCode
	giveUp, cancelledBy := make(chan struct{}), syscall.Signal(0)
	go func() {
		cancelledBy = (<-call.Signals).(syscall.Signal)
		close(giveUp)
	}()
	call.Console.Hurry(time.Now())
	reply.Printed(call.Console.Print(call.Delivery, encoded, giveUp), func() syscall.Signal { return cancelledBy })
}
