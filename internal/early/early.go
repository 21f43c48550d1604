// Package early does what should not wait for the rest of the program to initialise.
//
// The MCP SDK, with the TLS and HTTP packages behind it, takes as long to initialise as the Go runtime
// takes to start. Go runs a package's initialisers as soon as its imports are ready, and all of those
// wait for package strings. So this package, which must not import strings even indirectly, goes first.
// It runs plain timeout(1) to its end. For a wrapped run it starts the supervisor, which then starts up
// beside this process and answers for it almost from its first instruction.
//
// Importing it has these effects, so only the binary may.
package early

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/gnu"
	"github.com/timebox/timebox/internal/role"
	"github.com/timebox/timebox/internal/spawn"
)

// Start is what was done ahead of main.
var Start = start()

func start() role.Start {
	catching := make(chan struct{})
	s := role.Start{Began: time.Now(), Signals: make(chan os.Signal, 4), Catching: catching}
	if name, args, ok := role.GNU(os.Args); ok {
		if status := gnu.Main(name, args); status != gnu.WantsVersion {
			os.Exit(status)
		}
	}
	// Catching a signal takes a round trip to another thread, which can overlap with initialisation too.
	go func(received chan<- os.Signal) {
		defer close(catching)
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT} {
			if !signal.Ignored(sig) { // Catching an ignored one would undo nohup.
				signal.Notify(received, sig)
			}
		}
	}(s.Signals)
	if role.IsPlainRun(os.Args) {
		// If this fails, the run tries again and says what is wrong.
		s.SupervisorPID, s.Link, _ = role.SpawnSupervisor([3]int{0, 1, 2}, spawn.NewGroup)
	}
	return s
}
