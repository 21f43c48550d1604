// Package gnu is plain timeout(1), as GNU coreutils 9.11 behaves: one process, inherited stdio, no envelope.
// docs/gnu.md lists the differences.
package gnu

import (
	"path/filepath"
	"strings"

	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/version"
)

const help = ` [OPTION]... DURATION COMMAND [ARG]...
Run COMMAND, and signal it if it is still running after DURATION.

  -s, --signal=SIGNAL        the signal to send, by name or number (TERM)
  -k, --kill-after=DURATION  send KILL this long after the first signal
  -p, --preserve-status      exit with COMMAND's status even after a timeout
  -f, --foreground           stay in the caller's process group, so that COMMAND
                             can use the terminal; its children are not signalled
  -v, --verbose              report each signal on stderr
      --help                 show this text
      --version              show the version

DURATION is a number, perhaps with a fraction, of seconds, or with a suffix of
minutes (m), hours (h) or days (d). 0 is no limit.

The exit status is COMMAND's own, or 124 after a timeout, 125 for a failure of
this program, 126 if COMMAND cannot be run, 127 if it is not found, and 137 if
KILL was sent.

This is timebox, acting as GNU timeout.
`

// program is the name under which we were called.
type program string

// say prints a message. Like GNU's, it carries on if stderr is closed or full.
func (p program) say(message string) {
	_, _ = fds.Writer(2).Write([]byte(filepath.Base(string(p)) + ": " + message + "\n"))
}

// Main runs timeout(1) under the given name, and returns its exit status unless it ends by a signal.
func Main(name string, args []string) int {
	p := program(name)
	o, err := parse(args)
	switch {
	case err != nil:
		if err.Error() != "" {
			p.say(err.Error())
		}
		_, _ = fds.Writer(2).Write([]byte("Try '" + name + " --help' for more information.\n"))
		return exitcodes.Failure
	case o.help:
		return p.print("Usage: " + name + help)
	case o.version:
		return p.print("timeout (timebox) " + version.String() + "\n")
	}
	return (&monitor{options: o, program: p}).run()
}

func (p program) print(text string) int {
	if _, err := fds.Writer(1).Write([]byte(text)); err != nil {
		p.say("write error: " + strerror(err))
		return exitcodes.Failure
	}
	return exitcodes.OK
}

// strerror gives an errno the capital letter that it has in C.
func strerror(err error) string {
	text := err.Error()
	return strings.ToUpper(text[:1]) + text[1:]
}
