package cli

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/ops"
)

var describeTopics = []string{"schema", "manifest", "skill", "man"}

//go:embed SKILL.md
var skillText string

func describe(_ *ops.Call, line commandLine) int {
	switch line.operands[0] {
	case "schema":
		return printText(envelope.Schema())
	case "manifest":
		return printText(newManifest().json())
	case "skill":
		return printText(skill(newManifest()))
	}
	return printText(manual(newManifest()))
}

func skill(m manifest) string {
	var out strings.Builder
	out.WriteString(skillText +
		"\n## Exit codes\n\nAny code can also be the command's own; `error.code` tells which.\n\n")
	for _, exit := range m.ExitCodes[1:] {
		fmt.Fprintf(&out, "- %d: %s\n", exit.Code, exit.Meaning)
	}
	return out.String()
}

func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace(text)
}

func manual(m manifest) string {
	var out strings.Builder
	item := func(term, description string) { fmt.Fprintf(&out, ".TP\n.B %s\n%s\n", roff(term), roff(description)) }
	fmt.Fprintf(&out, ".TH TIMEBOX 1 \"\" \"timebox %s\" \"User Commands\"\n", m.Version)
	out.WriteString(`.SH NAME
timebox \- run a command under a time limit, and say why it hung
.SH SYNOPSIS
.B timebox
[FLAGS] [DURATION] [\-\-] COMMAND [ARG...]
.SH DESCRIPTION
.B timebox
runs a command, reports on it on stderr, and ends with one JSON envelope on stdout.
The envelope holds the exit status, the output within a bound and, after a limit,
what the command was waiting for and what it had done.
After a limit or a signal no descendant of the command is left running.
.PP
A duration is a number of seconds, or a text such as 500ms, 1m30s or 2h; 0 is no limit.
A size is a number of bytes, or a text such as 64k or 1M.
Patterns use RE2 syntax.
Under the name
.B timeout
or
.BR gtimeout ,
it is plain
.BR timeout (1).
.SH EXAMPLES
`)
	for _, example := range examples {
		item(example[0], example[1])
	}
	out.WriteString(".SH VERBS AND FLAGS\n")
	for _, flag := range m.GlobalFlags {
		item(flag.synopsis(), flag.description())
	}
	for _, v := range m.Verbs {
		fmt.Fprintf(&out, ".SS %s\n%s\n", roff(v.Usage), roff(v.Summary))
		for _, flag := range v.Flags {
			item(flag.synopsis(), flag.description())
		}
	}
	out.WriteString(".SH EXIT STATUS\nThe command's own, or:\n")
	for _, exit := range m.ExitCodes {
		item(fmt.Sprint(exit.Code), exit.Meaning)
	}
	out.WriteString(".SH ERROR CODES\n")
	for _, code := range m.ErrorCodes {
		item(string(code.Code), code.Meaning)
	}
	out.WriteString(".SH FILES\n")
	item("~/.local/state/timebox",
		"Records of jobs and saved runs, unless TIMEBOX_STATE_DIR or XDG_STATE_HOME says otherwise.")
	out.WriteString(".SH SEE ALSO\n.BR timeout (1)\n")
	return out.String()
}
