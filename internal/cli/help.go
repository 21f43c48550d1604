package cli

import (
	"fmt"
	"strings"

	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/report"
)

// examples open the help and the manual page.
var examples = [][2]string{
	{"timebox go test ./...", "why it failed, where it hung"},
	{"timebox --wait-for db:5432 --retries 3 make", "wait and retry, in one limit"},
	{"timebox --background --ready-port 5173 vite", "start a server, wait for it"},
	{"timebox --on-timeout detach make", "resume later, do not restart"},
}

const (
	screenWidth = 80
	flagColumn  = 28
)

// shortHelp fits a screen of 24 lines.
func shortHelp() string {
	var out strings.Builder
	out.WriteString("Examples:\n")
	for _, example := range examples {
		fmt.Fprintf(&out, "  %-45s # %s\n", example[0], example[1])
	}
	out.WriteString("\nUsage: timebox [FLAGS] [DURATION] [--] COMMAND [ARG...]\n")
	for _, flag := range describeVerb(verbs()[0]).Flags {
		if flag.common {
			if flag.Name == "--timeout" {
				flag.Help += " Default: " + flag.Default + "."
			}
			fmt.Fprintf(&out, "  %-21s %s\n", flag.synopsis(), flag.Help)
		}
	}
	fmt.Fprintf(&out, "\nJobs: timebox proc %s\n", strings.Join(subverbs(), "|"))
	out.WriteString("More: timebox detect|mcp|describe|completion|--gnu\n`timebox help` shows every flag.\n")
	return out.String()
}

// verbsHelp shows in full the verbs whose names begin with the given words. It is "" if there are none.
func verbsHelp(words string) string {
	var out strings.Builder
	for _, v := range verbs() {
		if strings.HasPrefix(v.name+" ", words+" ") {
			writeVerb(&out, describeVerb(v))
		}
	}
	return strings.TrimPrefix(out.String(), "\n")
}

func writeVerb(out *strings.Builder, v verbInfo) {
	fmt.Fprintf(out, "\nUsage: %s\n%s\n",
		strings.Replace(v.Usage, v.Name, v.Name+" [FLAGS]", min(1, len(v.Flags))), v.Summary)
	if v.Values != nil {
		fmt.Fprintf(out, "One of: %s.\n", strings.Join(v.Values, ", "))
	}
	group := ""
	for _, flag := range v.Flags {
		if flag.group != group && v.Name == "run" {
			fmt.Fprintf(out, "\n%s:\n", flag.group)
		}
		group = flag.group
		writeColumns(out, flag.synopsis(), flag.description())
	}
}

func writeColumns(out *strings.Builder, left, right string) {
	line := fmt.Sprintf("  %-*s", flagColumn-3, left)
	for word := range strings.FieldsSeq(right) {
		if len(line)+1+len(word) > screenWidth {
			out.WriteString(line + "\n")
			line = strings.Repeat(" ", flagColumn-1)
		}
		line += " " + word
	}
	out.WriteString(line + "\n")
}

func help(call *ops.Call, line commandLine) int {
	if len(line.operands) > 0 {
		topic := strings.Join(line.operands, " ")
		if text := verbsHelp(topic); text != "" {
			return printText(text)
		}
		return refuse(call, report.Invalid("there is no verb %q", topic).Suggest("`timebox help` lists them."))
	}
	m := newManifest()
	var out strings.Builder
	out.WriteString(verbsHelp("run"))
	out.WriteString("\nDurations: 30 (seconds), 1.5, 500ms, 1m30s, 2h. Sizes: 4096, 64k, 1M.\n\nOther verbs (`timebox help VERB` shows their flags):\n")
	for _, v := range m.Verbs[1:] {
		writeColumns(&out, strings.TrimPrefix(v.Usage, "timebox "), v.Summary)
	}
	for _, flag := range m.GlobalFlags {
		writeColumns(&out, flag.synopsis(), flag.Help)
	}
	return printText(out.String())
}
