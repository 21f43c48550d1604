// Package project finds the scripts that a project's files define. It reads files and runs nothing.
package project

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/report"
)

// Script is a named task.
type Script struct {
	Name string
	// Source is the file that defines it.
	Source string
	// The command is before, the caller's arguments, and after. separator goes before any arguments.
	before, after []string
	separator     string
	// guessed marks a script that its source does not mention. It gives way to any that is written down.
	guessed bool
}

// Command returns the words that run the script. None of them is ever read by a shell of ours.
func (s Script) Command(args []string) []string {
	if len(args) > 0 && s.separator != "" {
		args = append([]string{s.separator}, args...)
	}
	// What comes after is a default target, which a path among the arguments replaces.
	if slices.ContainsFunc(args, func(arg string) bool { return arg == "." || strings.HasPrefix(arg, "./") }) {
		return slices.Concat(s.before, args)
	}
	return slices.Concat(s.before, args, s.after)
}

// sources are in order of precedence. Of each source's names, the first that exists is read.
// A reader may stop once it has more than maxNames scripts.
var sources = []struct {
	names []string
	read  func(file) ([]Script, error)
}{
	{[]string{"package.json"}, packageScripts},
	{[]string{"go.mod"}, goScripts},
	{[]string{"Cargo.toml"}, cargoScripts},
	{[]string{"pyproject.toml"}, pythonScripts},
	{[]string{"GNUmakefile", "makefile", "Makefile"}, makeScripts},
	{[]string{"justfile", ".justfile"}, justScripts},
}

// Detect lists the scripts of the project in dir. Where two have one name, the earlier source wins.
// With the error for a broken file, it returns the scripts of the sources before that.
func Detect(dir string) ([]Script, error) {
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if err != nil {
		return nil, report.Invalid("cannot read the folder %q: %v", dir, errors.Unwrap(err))
	}
	var scripts, guesses []Script
	taken := make(map[string]bool)
	for _, source := range sources {
		f, err := readFile(dir, findName(entries, source.names))
		if errors.Is(err, errNoFile) {
			continue
		} else if err != nil {
			return scripts, err
		}
		found, err := source.read(f)
		if err != nil {
			return scripts, err
		} else if len(found) > maxNames {
			return scripts, f.tooMany("scripts")
		}
		for _, script := range found {
			script.Source = f.name
			if script.guessed {
				guesses = append(guesses, script)
			} else if !taken[script.Name] {
				scripts, taken[script.Name] = append(scripts, script), true
			}
		}
	}
	return append(scripts, slices.DeleteFunc(guesses, func(s Script) bool { return taken[s.Name] })...), nil
}

// findName prefers an exact name to one in another letter case.
func findName(entries []os.DirEntry, names []string) string {
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, name := range names {
			if i := slices.IndexFunc(entries, func(e os.DirEntry) bool { return equal(e.Name(), name) }); i >= 0 {
				return entries[i].Name()
			}
		}
	}
	return ""
}

// Find returns the script of that name or, failing that, the only one that differs in letter case alone.
func Find(scripts []Script, name string) (Script, bool) {
	var similar []Script
	for _, script := range scripts {
		if script.Name == name {
			return script, true
		}
		if strings.EqualFold(script.Name, name) {
			similar = append(similar, script)
		}
	}
	if len(similar) != 1 {
		return Script{}, false
	}
	return similar[0], true
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// named returns a script that is run by giving its name to a program, even if the name looks like a flag.
func named(name string, program ...string) Script {
	if strings.HasPrefix(name, "-") {
		program = append(slices.Clone(program), "--")
	}
	return Script{Name: name, before: append(slices.Clone(program), name)}
}

func goScripts(file) ([]Script, error) {
	var scripts []Script
	for _, name := range []string{"build", "test", "vet"} {
		script := named(name, "go")
		script.after = []string{"./..."}
		scripts = append(scripts, script)
	}
	return scripts, nil
}
