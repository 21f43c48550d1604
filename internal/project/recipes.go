package project

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// makeScripts reads the targets that are written out. Asking make would run $(shell ...).
func makeScripts(f file) ([]Script, error) {
	program := []string{"make"}
	if !slices.Contains([]string{"GNUmakefile", "makefile", "Makefile"}, f.name) {
		program = append(program, "-f", f.name)
	}
	var scripts []Script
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
		case defining <= 0:
			for _, target := range makeTargets(line) {
				scripts = append(scripts, named(target, program...))
				if len(scripts) > maxNames {
					return scripts, nil
				}
			}
		}
	}
	if defining > 0 {
		return nil, f.problem(definedAt, "define without endef")
	}
	return scripts, nil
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
	if len(targets) > 0 && slices.Contains([]string{"ifeq", "ifneq", "ifdef", "ifndef", "else", "include", "-include", "vpath"}, targets[0]) {
		return nil
	}
	return slices.DeleteFunc(targets, func(target string) bool {
		return target[0] == '.' || strings.ContainsAny(target, `%$\&*`) || slices.Contains([]string{".o", ".a", ".so", ".c", ".h"}, filepath.Ext(target))
	})
}

// justScripts reads the public recipes and aliases.
func justScripts(f file) ([]Script, error) {
	var scripts []Script
	private, quote := false, ""
	for line := range strings.SplitSeq(string(f.text), "\n") {
		inString := quote != ""
		if indented := line != "" && unicode.IsSpace(rune(line[0])); inString || !indented && !strings.HasPrefix(line, "#") {
			quote = openQuote(line, quote)
		}
		if strings.HasPrefix(line, "[") {
			for attribute := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("[],", r) }) {
				private = private || strings.TrimSpace(attribute) == "private"
			}
			continue
		}
		if name := recipeName(line); name != "" && !inString && !private && name[0] != '_' {
			scripts = append(scripts, named(name, "just"))
		}
		if len(scripts) > maxNames {
			break
		}
		private = private && strings.HasPrefix(line, "#")
	}
	return scripts, nil
}

// openQuote returns the triple quote that is open after line, given the one that was open before.
func openQuote(line, open string) string {
	for _, quote := range []string{`"""`, "'''", "```"} {
		if strings.Count(line, quote)%2 == 1 && open == quote {
			return ""
		} else if strings.Count(line, quote)%2 == 1 && open == "" {
			return quote
		}
	}
	return open
}

func recipeName(line string) string {
	line = strings.TrimPrefix(line, "@")
	rest := strings.TrimLeftFunc(line, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' })
	name := line[:len(line)-len(rest)]
	if words := strings.Fields(rest); name == "alias" && len(words) >= 2 && words[1] == ":=" {
		return words[0]
	}
	// A parameter's default may hold any text, but an assignment's ":=" comes before its first quote.
	if quote := strings.IndexAny(rest, `"'`); quote >= 0 && !strings.Contains(rest[:quote], ":") {
		rest = rest[strings.LastIndexAny(rest, `"'`):]
	}
	if _, after, found := strings.Cut(rest, ":"); !found || strings.HasPrefix(after, "=") || name == "import" || name == "mod" {
		return ""
	}
	return name
}
