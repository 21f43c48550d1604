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

// Project is what the files of one folder define.
type Project struct {
	// Scripts ends with those that are Shadowed.
	Scripts []Script
	// Unread names the files, includes and tables that may define more.
	Unread []string
}

// Script is a named task.
type Script struct {
	Name string
	// Shadowed marks a script that lost its own name to another, so that Name is of the form "make:test".
	Shadowed bool
	// tool is the "make" of that form, and lostName the "test".
	tool, lostName string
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
	read  func(file) (Project, error)
}{
	{[]string{"package.json"}, packageScripts},
	{[]string{"go.mod"}, goScripts},
	{[]string{"Cargo.toml"}, cargoScripts},
	{[]string{"pyproject.toml"}, pythonScripts},
	{[]string{"GNUmakefile", "makefile", "Makefile"}, makeScripts},
	{[]string{"justfile", ".justfile"}, justScripts},
}

// Detect returns the scripts that Read finds.
func Detect(dir string) ([]Script, error) {
	found, err := Read(dir)
	return found.Scripts, err
}

// Read reads the project in dir. With the error for a broken file, it returns what the sources before that define.
func Read(dir string) (Project, error) {
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	if err != nil {
		return Project{}, report.Invalid("cannot read the folder %q: %v", dir, errors.Unwrap(err))
	}
	var written, guesses []Script
	unread := otherTaskFiles(entries)
	for _, source := range sources {
		found, err := readSource(dir, findName(entries, source.names), source.read)
		if errors.Is(err, errNoFile) {
			continue
		} else if err != nil {
			return Project{settleNames(written), unread}, err
		}
		unread = append(unread, found.Unread...)
		written = slices.Grow(written, len(found.Scripts))
		for _, script := range found.Scripts {
			if script.guessed {
				guesses = append(guesses, script)
			} else {
				written = append(written, script)
			}
		}
	}
	return Project{settleNames(append(written, guesses...)), unread}, nil
}

func readSource(dir, name string, read func(file) (Project, error)) (Project, error) {
	f, err := readFile(dir, name)
	if err != nil {
		return Project{}, err
	}
	found, err := read(f)
	if err == nil && len(found.Scripts) > maxNames {
		err = f.tooMany("scripts")
	}
	for i := range found.Scripts {
		found.Scripts[i].Source = f.name
	}
	return found, err
}

// otherTaskFiles returns the names of the task files that are not among the sources.
func otherTaskFiles(entries []os.DirEntry) (names []string) {
	patterns := strings.Fields(`deno.json deno.jsonc gulpfile.* gruntfile.* nx.json taskfile.y*ml
		taskfile.dist.y*ml mise.toml .mise.toml pom.xml build.xml *.gradle *.gradle.kts build.sbt project.clj bb.edn
		rakefile composer.json mix.exs *.sln *.slnx *.csproj *.fsproj tox.ini tox.toml noxfile.py tasks.py pipfile
		pixi.toml hatch.toml poe_tasks.* makefile.toml magefile.go earthfile cmakelists.txt meson.build makefile.am
		build.zig package.swift module.bazel build.bazel dune-project *.cabal`)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		matches := func(pattern string) bool {
			start, end, wild := strings.Cut(pattern, "*")
			return name == pattern || wild && strings.HasPrefix(name, start) && strings.HasSuffix(name, end)
		}
		if !entry.IsDir() && slices.ContainsFunc(patterns, matches) {
			names = append(names, entry.Name())
		}
	}
	return names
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

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// named returns a script that is run by giving its name to a program, even if the name looks like a flag.
func named(name string, program ...string) Script {
	if strings.HasPrefix(name, "-") {
		program = append(slices.Clone(program), "--")
	}
	words := append(slices.Clone(program), name)
	return Script{Name: name, tool: words[0], before: words}
}

func goScripts(file) (Project, error) {
	var scripts []Script
	for _, name := range []string{"build", "test", "vet"} {
		script := named(name, "go")
		script.after = []string{"./..."}
		scripts = append(scripts, script)
	}
	return Project{Scripts: scripts}, nil
}
