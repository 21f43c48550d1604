package cli

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
)

// verb is one way to call timebox.
type verb struct {
	// name is one word, or two for the proc verbs.
	name     string
	operands string
	summary  string
	// values are what the operand can be, where that is a fixed set.
	values     []string
	newCommand func() command
}

// command is a verb that is ready to be parsed and carried out.
type command struct {
	// flags is nil for a verb that ends with no envelope, and has none.
	flags   flags
	execute func(call *ops.Call, line commandLine) (exitCode int)
}

// flags is a pointer to one of package option's structs.
type flags interface{ EnvelopeOptions() option.Envelope }

// operation is a verb with at most one operand that ends with an envelope.
func operation[Options any, Flags interface {
	*Options
	flags
}](carryOut func(*ops.Call, Flags, string) ops.Reply) func() command {
	return func() command {
		o := Flags(new(Options))
		return command{o, func(call *ops.Call, line commandLine) int {
			return deliver(call, carryOut(call, o, append(line.operands, "")[0]))
		}}
	}
}

func withoutFlags(execute func(*ops.Call, commandLine) int) func() command {
	return func() command { return command{execute: execute} }
}

func verbs() []verb {
	return []verb{
		{
			name: "run", operands: "[DURATION] [--] COMMAND [ARG...]",
			summary: "Run a command under a limit. The word run is optional.", newCommand: runCommand,
		},
		{name: "proc list", summary: "List the jobs.", newCommand: operation(ops.List)},
		{
			name: "proc status", operands: "ID", summary: "Show a job's state, its ports and what it is doing.",
			newCommand: operation(ops.Status),
		},
		{
			name: "proc output", operands: "ID", summary: "Read the output of a job or a saved run.",
			newCommand: operation(ops.Output),
		},
		{
			name: "proc wait", operands: "ID", summary: "Wait until a job ends or prints a line.",
			newCommand: operation(ops.Wait),
		},
		{
			name: "proc stop", operands: "ID", summary: "End a job and all its processes.",
			newCommand: operation(ops.Stop),
		},
		{name: "proc rm", operands: "ID", summary: "Forget a finished job.", newCommand: operation(ops.Remove)},
		{
			name: "proc cleanup-port", operands: "PORT", summary: "End the listeners on a TCP port.",
			newCommand: operation(ops.CleanupPort),
		},
		{
			name: "detect", operands: "[DIR]", summary: "List the scripts of a project.",
			newCommand: operation(ops.Detect),
		},
		{name: "mcp", summary: "Serve the tools run, proc and detect over stdio.", newCommand: mcpCommand},
		{
			name: "describe", operands: "WHAT", values: describeTopics,
			summary:    "Print the envelope's schema, a manifest, an agent skill or the man page.",
			newCommand: withoutFlags(describe),
		},
		{
			name: "completion", operands: "SHELL", values: shells,
			summary:    "Print a completion script for bash, zsh or fish.",
			newCommand: withoutFlags(printCompletion),
		},
		{
			name: "help", operands: "[VERB...]", summary: "Show every flag, or those of one verb.",
			newCommand: withoutFlags(help),
		},
	}
}

// firstWords are the words that are verbs as the very first argument. None may ever be added, since
// each hides a command of that name.
func firstWords() (words []string) {
	for _, v := range verbs() {
		word, _, _ := strings.Cut(v.name, " ")
		words = append(words, word)
	}
	return slices.Compact(words)
}

// subverbs returns the second words of the proc verbs.
func subverbs() []string {
	var words []string
	for _, v := range verbs() {
		if word, ok := strings.CutPrefix(v.name, "proc "); ok {
			words = append(words, word)
		}
	}
	return words
}

// findVerb returns the verb that args begin with, which is run if there is none, and the arguments after it.
func findVerb(args []string) (verb, []string, error) {
	all := verbs()
	for _, v := range all {
		if words := strings.Fields(v.name); len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return v, args[len(words):], nil
		}
	}
	if len(args) > 0 && args[0] == "proc" {
		return verb{}, nil, report.Invalid("proc must be followed by one of %s", strings.Join(subverbs(), ", ")).
			Suggest("output reads a job's logs, and stop ends it. `timebox help proc` has the rest.")
	}
	return all[0], args, nil
}

// checkOperands compares the number of operands with the verb's usage.
func (v verb) checkOperands(operands []string) error {
	switch {
	case strings.Contains(v.operands, "..."), v.name == "completion" &&
		len(operands) > 0 && operands[0] == wordsOperand:
	case len(operands) == 0 && v.operands != "" && v.operands[0] != '[':
		return report.Invalid("%s needs an argument", v.name).Suggest(v.hint())
	case len(operands) > len(strings.Fields(v.operands)):
		return report.Invalid("%s got the unexpected argument %q", v.name, operands[len(operands)-1]).Suggest(v.hint())
	case v.values != nil && !slices.Contains(v.values, operands[0]):
		return report.Invalid("%s: %q is not one of %s", v.name, operands[0], strings.Join(v.values, ", "))
	}
	return nil
}

func (v verb) usage() string { return strings.TrimSpace("timebox " + v.name + " " + v.operands) }

func (v verb) hint() string {
	if v.values != nil {
		return "Write `timebox " + v.name + " " + strings.Join(v.values, "|") + "`."
	}
	return "Write `" + v.usage() + "`; `timebox help " + v.name + "` lists its flags."
}
