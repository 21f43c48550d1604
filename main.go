// Command timebox runs a command under a time limit and ends with one JSON envelope
// that says what happened, why it hung and what was done so far.
package main

import (
	"os"

	"github.com/timebox/timebox/internal/cli"
	"github.com/timebox/timebox/internal/gnu"
	"github.com/timebox/timebox/internal/launcher"
	"github.com/timebox/timebox/internal/supervisor"
)

func main() {
	launcher.Serve()
	if name, args, isTimeout := gnu.Asked(os.Args); isTimeout {
		os.Exit(gnu.Main(name, args))
	}
	if link, isSupervisor := supervisor.LinkIn(os.Args); isSupervisor {
		os.Exit(supervisor.Main(link))
	}
	os.Exit(cli.Main(os.Args[min(1, len(os.Args)):]))
}
