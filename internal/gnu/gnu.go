//go:build unix

// Package gnu is plain timeout(1), as GNU coreutils 9.11 behaves: one process, inherited stdio, no envelope.
// docs/reference/gnu.md lists the differences.
package gnu

import (
	"path"
	"syscall"
	"unicode"

	"github.com/timebox/timebox/exitcodes"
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

// write bypasses os.File, which would end the process on a broken pipe.
func write(fd int, text string) error {
	_, err := syscall.Write(fd, []byte(text))
	return err
}

// say prints a message. Like GNU's, it carries on if stderr is closed or full.
func (p program) say(message string) {
	_ = write(2, path.Base(string(p))+": "+message+"\n")
}

// Asked returns the name and the arguments for plain timeout(1), if the program's arguments ask for that.
func Asked(args []string) (name string, rest []string, asked bool) {
	switch {
	case len(args) > 0 && (path.Base(args[0]) == "timeout" || path.Base(args[0]) == "gtimeout"):
		return args[0], args[1:], true
	case len(args) > 1 && args[1] == "--gnu":
		return "timeout", args[2:], true
	}
	return "", nil, false
}

// Main runs timeout(1) under the given name, and returns its exit status unless it ends by a signal.
func Main(name string, args []string) int {
	o, err := parse(args)
	switch {
	case err != nil:
		if err.Error() != "" {
			program(name).say(err.Error())
		}
		_ = write(2, "Try '"+name+" --help' for more information.\n")
		return exitcodes.Failure
	case o.help:
		return show(name, "Usage: "+name+help)
	case o.version:
		return show(name, "timeout (timebox) "+version.String()+"\n")
	}
	return (&monitor{options: o, program: program(name)}).run()
}

// show writes text to stdout and returns the exit status.
func show(name, text string) int {
	if err := write(1, text); err != nil {
		program(name).say("write error: " + strerror(err))
		return exitcodes.Failure
	}
	return exitcodes.OK
}

// strerror gives an errno the capital letter that it has in C.
func strerror(err error) string {
	text := err.Error()
	return string(unicode.ToUpper(rune(text[0]))) + text[1:]
}
