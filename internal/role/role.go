// Package role tells from the arguments alone what this process is for, and starts one as a supervisor.
//
// Package early depends on it, which limits what it may import.
package role

import (
	"os"
	"slices"
	"strconv"
	"time"
)

// Verbs are the words that are verbs as the very first argument. None will ever be added.
func Verbs() []string {
	return []string{"run", "proc", "detect", "mcp", "describe", "completion", "help"}
}

// Start is what is known and done before main runs.
type Start struct {
	Began time.Time
	// SupervisorPID is a foreground supervisor that waits for a request on the descriptor Link, or 0.
	SupervisorPID, Link int
	// Signals gets TERM, INT, HUP and QUIT, unless they were ignored, once Catching is closed.
	Signals  chan os.Signal
	Catching <-chan struct{}
}

// linkFlag, as the only argument, makes the binary a supervisor. The link's descriptor follows it.
const linkFlag = "--supervisor-link="

// Supervisor returns the link's descriptor if args are those of a supervisor.
func Supervisor(args []string) (link int, ok bool) {
	if len(args) != 2 || !hasPrefix(args[1], linkFlag) {
		return 0, false
	}
	link, err := strconv.Atoi(args[1][len(linkFlag):])
	return link, err == nil
}

// GNU returns the name and the arguments for plain timeout(1), if args ask for that.
func GNU(args []string) (name string, rest []string, ok bool) {
	if len(args) == 0 {
		return "", nil, false
	}
	for _, base := range []string{"/timeout", "/gtimeout"} {
		if path := "/" + args[0]; len(path) >= len(base) && path[len(path)-len(base):] == base {
			return args[0], args[1:], true
		}
	}
	if len(args) > 1 && args[1] == "--gnu" {
		return "timeout", args[2:], true
	}
	return "", nil, false
}

// IsPlainRun guesses, without parsing, that args are a foreground run whose envelope goes to stdout.
// A wrong guess either way costs only time.
func IsPlainRun(args []string) bool {
	if _, _, gnu := GNU(args); gnu || len(args) < 2 || args[1] != "run" && slices.Contains(Verbs(), args[1]) {
		return false
	}
	for _, flag := range []string{linkFlag, "--passthrough", "--background", "--on-timeout", "--resume", "--help", "--version"} {
		if slices.ContainsFunc(args, func(arg string) bool { return hasPrefix(arg, flag) }) {
			return false
		}
	}
	return true
}

func hasPrefix(s, prefix string) bool { return len(s) >= len(prefix) && s[:len(prefix)] == prefix }
