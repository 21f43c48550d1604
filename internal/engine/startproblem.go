package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// startProblem words why a command did not start.
func startProblem(command proc.Command, err error, caller option.Dialect) error {
	// Text with spaces is a command line in the wrong place, and its arguments may be secret.
	name, _, isLine := strings.Cut(command.Args[0], " ")
	name = text.ClipName(name, 200)
	if isLine {
		name += " ..."
	}
	_, unquotable := errors.AsType[proc.UnquotableError](err)
	switch {
	case unquotable:
		return report.Invalid("cannot run %q: %v", name, err).
			Suggest("Pass such text in a file or a variable, or run the program behind it directly.")
	case proc.IsShortage(err):
		return fmt.Errorf("cannot start %q: %w", name, err)
	case sys.OnWindows && !errors.Is(err, fs.ErrNotExist):
		return report.Problemf(envelope.CommandNotExecutable, "cannot run %q: %v", name, err).
			Suggest("Windows starts only .exe, .com, .bat and .cmd files. Put a script's interpreter before it.")
	case proc.IsDenied(err):
		return report.Problemf(envelope.CommandNotExecutable, "cannot run %q: %v", name, err).
			Suggest("Check that it is a file with execute permission (chmod +x).")
	case !errors.Is(err, fs.ErrNotExist):
		return report.Problemf(envelope.CommandNotExecutable, "cannot run %q: %v", name, err)
	case command.Find(command.Args[0]) != "":
		return report.Problemf(envelope.CommandNotFound, "cannot run %q: its interpreter was not found", name).
			Suggest("Check its #! line, and that the file does not have CRLF line ends.")
	}
	variable, _, assigns := strings.Cut(name, "=")
	if assigns {
		return report.Problemf(envelope.CommandNotFound, "command %q was not found", variable+"=...").
			Suggest("Put variables before timebox, or use env NAME=VALUE COMMAND.")
	}
	problem := report.Problemf(envelope.CommandNotFound, "command %q was not found", name)
	if sys.OnWindows && command.Find(`.\`+command.Args[0]) != "" {
		return problem.Suggest("The working folder is not searched; put ./ before the name.")
	}
	if advice := adviseNearby(command.Dir, name); advice != "" {
		return problem.Suggest(advice)
	}
	if (isLine || isBuiltin(name)) && caller == option.MCP {
		return problem.Suggest("Give the whole line as shell, or only the program as command and the rest as args.")
	}
	if isLine || isBuiltin(name) {
		return problem.Suggest(caller.Choose(
			"Give the command and its arguments as separate words, or use -c TEXT for shell text.",
			`Give the command and its arguments as separate words, or run sh with "-c" and the text.`))
	}
	if name != "" && (units.MeantAsDuration("1"+name) || name[0] >= '0' && name[0] <= '9') {
		return problem.Suggest("If this was meant as the limit, write that as one word, such as 30s, 500ms or 1m30s.")
	}
	return problem.Suggest("Check the spelling, and that it is installed and on PATH." + caller.Offer(ownVerb(name)))
}

// ownVerb is for a word that may have been meant for timebox itself.
func ownVerb(name string) string {
	switch name {
	case "list", "status", "output", "stop", "cleanup-port":
		return " For jobs, it is `timebox proc " + name + "`."
	case "resume":
		return " To wait again for a detached run, use --resume TOKEN."
	}
	return ""
}

// isBuiltin knows the builtins and reserved words of POSIX shells, bash and cmd. Some are also programs,
// though not on every PATH.
func isBuiltin(name string) bool {
	const builtins = `. : [ [[ ! { ( alias bg bind break builtin caller case cd command compgen complete compopt
		continue coproc declare dirs disown echo enable eval exec exit export false fc fg for function getopts hash
		help history if jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return
		select set shift shopt source suspend test time times trap true type typeset ulimit umask unalias unset
		until wait while`
	const ofCmd = "call chdir cls copy del dir erase md mkdir mklink move rd ren rename rmdir start ver"
	return slices.Contains(strings.Fields(builtins), name) ||
		sys.OnWindows && slices.Contains(strings.Fields(ofCmd), strings.ToLower(name))
}
