// Command timebox runs a command under a time limit and ends with one JSON envelope
// that says what happened, why it hung and what was done so far.
package main

import (
	"os"

	"github.com/timebox/timebox/internal/cli"
	"github.com/timebox/timebox/internal/early"
	_ "github.com/timebox/timebox/internal/early/supervise"
)

func main() { os.Exit(cli.Main(os.Args, early.Start)) }
