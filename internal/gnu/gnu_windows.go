// Package gnu refuses to be plain timeout(1), which is made of signals and process groups.
package gnu

import (
	"path/filepath"
	"strings"

	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
)

// Asked reports whether the program's arguments ask for plain timeout(1), and names the way in which they do.
func Asked(args []string) (way string, rest []string, asked bool) {
	if len(args) > 1 && args[1] == "--gnu" {
		return "--gnu", args[2:], true
	} else if len(args) == 0 {
		return "", nil, false
	}
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(args[0])), ".exe")
	return "the name " + name, args[1:], name == "timeout" || name == "gtimeout"
}

// Main prints the refusal as an envelope, and returns its exit code.
func Main(way string, _ []string) int {
	problem := report.Invalid("%s asks for GNU timeout, which cannot work on Windows", way).
		Suggest("Use `timebox --passthrough DURATION COMMAND`, which also passes the output through and exits 124 at the limit.")
	var delivery console.Delivery
	refusal, page := delivery.Seal(report.Failure(problem, option.CommandLine), nil)
	_ = console.Stderr().Print(delivery, page, nil) // The exit code tells of the failure either way.
	return refusal.Meta.ExitCode
}
