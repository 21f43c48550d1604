package project

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// makeScripts reads the targets that are written out. Asking make would run $(shell ...).
func makeScripts(f file) (Project, error) {
	program := []string{"make"}
	if !slices.Contains([]string{"GNUmakefile", "makefile", "Makefile"}, f.name) {
		program = append(program, "-f", f.name)
	}
	var found Project
	defining, definedAt := 0, 0
	for number, line := range joinedLines(string(f.text)) {
		words := strings.Fields(line)
		for len(words) > 1 && slices.Contains([]string{"override", "export", "private"}, words[0]) {
			words = words[1:]
		}
		switch {
		case len(words) == 0 || line[0] == '\t':
		case words[0] == "define" && len(words) > 1 && !strings.ContainsAny(words[1][:1], ":=+?"):
			defining, definedAt = defining+1, number
		case words[0] == "endef":
			defining--
		case defining > 0:
		case isInclude(words):
			statement, _, _ := strings.Cut(strings.Join(words, " "), "#")
			found.Unread = append(found.Unread, f.statement(statement))
		default:
			for _, target := range makeTargets(line) {
				found.Scripts = append(found.Scripts, named(target, program...))
				if len(found.Scripts) > maxNames {
					return found, nil
				}
			}
		}
	}
	if defining > 0 {
		return Project{}, f.problem(definedAt, "define without endef")
	}
	return found, nil
}

// isInclude tells the directive from a variable or a target of the same name.
func isInclude(words []string) bool {
	return len(words) > 1 && slices.Contains([]string{"include", "-include", "sinclude"}, words[0]) &&
		!strings.ContainsAny(words[1][:1], ":=+?!")
}

// joinedLines joins each line that ends in a backslash to the next, and gives the number of the last.
func joinedLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined []byte
		number := 0
		for line := range strings.SplitSeq(text, "\n") {
			number++
			start, goesOn := strings.CutSuffix(line, `\`)
			joined = append(joined, start...)
			if goesOn {
				joined = append(joined, ' ')
				continue
			}
			if !yield(number, string(joined)) {
				return
			}
			joined = joined[:0]
		}
	}
}

// makeTargets leaves out what is not a task: variables, patterns, special targets and build products.
func makeTargets(line string) []string {
	line, _, _ = strings.Cut(line, "#")
	left, right, isRule := strings.Cut(line, ":")
	if !isRule || strings.ContainsAny(left, `=("'`) || strings.HasPrefix(strings.TrimLeft(right, ":"), "=") {
		return nil
	}
	targets := strings.Fields(left)
	if len(targets) > 0 && slices.Contains([]string{
		"ifeq", "ifneq", "ifdef", "ifndef", "else", "include", "-include", "vpath",
	}, targets[0]) {
		return nil
	}
	return slices.DeleteFunc(targets, func(target string) bool {
		return target[0] == '.' || strings.ContainsAny(target, `%$\&*`) ||
			slices.Contains([]string{".o", ".a", ".so", ".c", ".h"}, filepath.Ext(target))
	})
}
