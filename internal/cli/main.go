// Package cli is the command line: it picks the verb, parses its flags and delivers the reply.
package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/gnu"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/signals"
	"github.com/timebox/timebox/internal/supervisor"
)

// Main runs the binary in whichever role its arguments ask for, and returns the exit code.
func Main(args []string) int {
	began := time.Now()
	if fd, ok := supervisor.LinkIn(args); ok {
		return supervisor.Main(fd)
	}
	if len(args) == 0 {
		args = []string{"timebox"}
	}
	if name := filepath.Base(args[0]); name == "timeout" || name == "gtimeout" {
		return gnu.Main(args[0], args[1:])
	}
	if len(args) > 1 && args[1] == "--gnu" {
		return gnu.Main("timeout", args[2:])
	}

	call := &ops.Call{Began: began, Signals: make(chan os.Signal, 4), Console: console.Stderr()}
	if isPlainRun(args[1:]) {
		call.Spare, _ = supervisor.SpawnForeground() // A run tries again, and reports the error.
	}
	signals.Catch(call.Signals, supervisor.Cancelling...)
	call.Delivery.Indent = term.IsTerminal(1)
	reply := dispatch(call, args[1:])
	if call.Spare != nil {
		call.Spare.Dismiss()
	}
	if !reply.Delivered {
		reply.ExitCode = deliver(call, reply.Report)
	}
	if reply.Signal != 0 {
		if group := syscall.Getpgrp(); reply.ToGroup && group > 1 {
			_ = syscall.Kill(-group, reply.Signal)
		}
		signals.Die(reply.Signal)
	}
	return reply.ExitCode
}

// isPlainRun guesses, before any parsing, that the call is a foreground run whose envelope goes to stdout.
// The supervisor can then start up meanwhile, and answers for this process from that moment on.
func isPlainRun(args []string) bool {
	if len(args) == 0 || args[0] != "run" && slices.Contains(verbWords, args[0]) {
		return false
	}
	return !slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--passthrough", "--background", "--on-timeout", "--resume", "--help", "--version"}, name)
	})
}

func deliver(call *ops.Call, r report.Report) (exitCode int) {
	r.Envelope.Meta.DurationMS = time.Since(call.Began).Milliseconds()
	sealed, encoded := call.Console.Seal(call.Delivery, r, nil)
	giveUp := make(chan struct{})
	go func() {
		<-call.Signals
		close(giveUp)
	}()
	call.Console.Hurry(time.Now())
	call.Console.Print(call.Delivery, encoded, giveUp)
	return sealed.Meta.ExitCode
}
