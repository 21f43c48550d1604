//go:build unix

package proc

import (
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// These tools clean up on Ctrl-C, and die of TERM without doing so. pytest prints its failures then. The
// others hide a user's unstaged changes while hooks run, and put them back.
var (
	pythonTools   = []string{"pytest", "pytest-3", "py.test", "py.test-3", "pre-commit", "pre_commit"}
	nodeTools     = []string{"lint-staged", "lint-staged.js"}
	compiledTools = []string{"lefthook", "prek"}
)

// Tools returns the members that clean up only on Ctrl-C. members has parents first.
func Tools(members []inspect.Process) (tools []inspect.Process) {
	for _, p := range members {
		if p.IgnoresINT || !mayBeTool(p.Name) {
			continue
		}
		p.Arguments = inspect.Arguments(p.PID)
		isWorker := slices.ContainsFunc(tools, func(tool inspect.Process) bool {
			return tool.PID == p.Parent && slices.Equal(tool.Arguments, p.Arguments)
		})
		if isTool(p.Name, p.Arguments) && !isWorker {
			tools = append(tools, p)
		}
	}
	return tools
}

// gitCommands are those by which the tools save and restore changes. Any other git may be a hook that hangs,
// which a tool would wait for instead of cleaning up.
var gitCommands = []string{"add", "apply", "diff", "ls-files", "reset", "restore", "rev-parse", "stash", "status"}

// movesChanges reports whether a tool's child is git, or a script in its place, that saves or restores changes.
// It takes nil for arguments that are hidden.
func movesChanges(name string, args []string) bool {
	if args == nil {
		return name == "git"
	}
	git := slices.IndexFunc(args[:min(len(args), 2)], func(arg string) bool { return path.Base(arg) == "git" })
	for i := git + 1; git >= 0 && i < len(args); i++ {
		if args[i] == "-c" || args[i] == "-C" {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			// lefthook hides changes with a forced checkout, and waits for it. pre-commit and prek do not wait
			// for their plain one, which would wipe what they have just put back.
			return slices.Contains(gitCommands, args[i]) || args[i] == "checkout" && slices.Contains(args, "--force")
		}
	}
	return false
}

// mayBeTool spares most processes the reading of their arguments. Linux names one after its script or its interpreter.
func mayBeTool(name string) bool {
	return isPython(name) || isNode(name) || name == "coverage" ||
		slices.Contains(slices.Concat(pythonTools, nodeTools, compiledTools), name)
}

func isPython(name string) bool { return strings.HasPrefix(strings.ToLower(name), "python") }

func isNode(name string) bool { return name == "node" || name == "nodejs" }

// isTool takes nil for arguments that are hidden.
func isTool(name string, args []string) bool {
	if args == nil {
		return name == "pytest" || name == "pytest-3" || slices.Contains(compiledTools, name)
	}
	interpreter := path.Base(args[0])
	script, rest := scriptIn(args[1:])
	if path.Base(script) == "coverage" && len(rest) > 0 {
		script, _ = scriptIn(rest[1:]) // As in "coverage run -m pytest".
	}
	switch {
	case isPython(interpreter):
		// Any hook of git's may be called pre-commit.
		return slices.Contains(pythonTools, path.Base(script)) && path.Base(path.Dir(script)) != "hooks"
	case isNode(interpreter):
		return slices.Contains(nodeTools, path.Base(script))
	}
	return slices.Contains(compiledTools, interpreter)
}

// scriptIn returns the file or module that an interpreter's arguments name, and what follows it.
func scriptIn(args []string) (script string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-X" || arg == "-W" || arg == "-r" || arg == "--require" || arg == "--import":
			i++
		case strings.HasPrefix(arg, "-m") && len(arg) > len("-m"):
			return arg[len("-m"):], args[i+1:]
		case !strings.HasPrefix(arg, "-"):
			return arg, args[i+1:]
		}
	}
	return "", nil
}
