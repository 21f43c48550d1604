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
	pythonTools   = []string{"pytest", "py.test", "pre-commit", "pre_commit"}
	nodeTools     = []string{"lint-staged", "lint-staged.js"}
	compiledTools = []string{"lefthook", "prek"}
)

// toolsIn returns the members that clean up only on Ctrl-C. members has parents first.
func toolsIn(members []inspect.Process) (tools []inspect.Process) {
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
		return name == "pytest" || slices.Contains(compiledTools, name)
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
