package diagnose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file names an interpreter by what it runs. No other argument is shown, since any may be a secret.

const maxParents, maxTitle = 8, 80

// interpreter is what is known of a kind's command line.
type interpreter struct {
	names []string
	// inline has the letters of the options by which the code is given as text, or on stdin.
	inline string
	// valued has the options whose value is the next word.
	valued []string
}

var shell = interpreter{[]string{"sh", "bash", "dash", "ash", "ksh", "zsh"}, "cs", []string{"-o", "-O", "--rcfile"}}

var interpreters = []interpreter{
	shell,
	{[]string{"python", "pypy"}, "c", []string{"-W", "-X"}},
	{
		[]string{"node", "nodejs"},
		"ep",
		[]string{"-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file"},
	},
	{[]string{"ruby", "perl"}, "eE", []string{"-I", "-r"}},
	{[]string{"php"}, "r", []string{"-d", "-c", "-S", "-t"}},
}

func (i interpreter) runs(p *inspect.Process) bool { return slices.Contains(i.names, programOf(p)) }

// programOf gives "python" for python3.12, and for a script that has its own name as a process.
func programOf(p *inspect.Process) string {
	program := p.Name
	if len(p.Arguments) > 0 {
		program = path.Base(p.Arguments[0])
	}
	return strings.ToLower(strings.TrimRight(program, "0123456789."))
}

// hasNoReader recognises an interpreter of which only its own machine code can be read.
func hasNoReader(p *inspect.Process) bool {
	return slices.Contains([]string{"sh", "dash", "ash", "ksh", "zsh", "pypy", "perl", "bun", "deno"}, programOf(p))
}

// script returns the file or the module that the words name, or "", and the words after it.
func (i interpreter) script(words []string) (script string, rest []string) {
	mayBeValue := false
	for at := 0; at < len(words); at++ {
		switch word := words[at]; {
		case slices.Contains(i.valued, word):
			at, mayBeValue = at+1, false
		case word == "-", strings.HasPrefix(word, "--eval"), strings.HasPrefix(word, "--print"):
			return "", nil
		case strings.HasPrefix(word, "--"):
			mayBeValue = !strings.Contains(word, "=")
		case strings.HasPrefix(word, "-") && strings.ContainsAny(word, i.inline):
			return "", nil
		case strings.HasPrefix(word, "-"):
			mayBeValue = false
			if strings.HasSuffix(word, "o") { // As in "bash -euo pipefail".
				at++
			}
		case mayBeValue && !isScriptFile(word):
			return "", nil
		default:
			return word, words[at+1:]
		}
	}
	return "", nil
}

func isScriptFile(word string) bool {
	return strings.Contains(word, "node_modules/") ||
		slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".rb", ".pl", ".php"}, path.Ext(word))
}

// titleOf returns the script or the package script that a process runs, or "".
func (v *view) titleOf(p *inspect.Process) string {
	if len(p.Arguments) == 0 {
		return ""
	}
	// npm writes its title over its arguments.
	if words := strings.Fields(p.Arguments[0]); len(words) > 1 && words[0] == "npm" {
		return packageScript("npm", words[1:])
	}
	kind := slices.IndexFunc(interpreters, func(i interpreter) bool { return i.runs(p) })
	if kind < 0 {
		return ""
	}
	script, rest := interpreters[kind].script(p.Arguments[1:])
	if name, _, _ := strings.Cut(path.Base(script), "."); slices.Contains([]string{"yarn", "pnpm"}, name) {
		return packageScript(name, rest)
	}
	return v.scriptName(script)
}

func packageScript(manager string, words []string) string {
	shown := 1
	if len(words) > 0 && slices.Contains([]string{"run", "run-script", "exec"}, words[0]) {
		shown = 2
	}
	words = words[:min(len(words), shown)]
	if option := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") }); option >= 0 {
		words = words[:option]
	}
	return strings.Join(slices.Insert(slices.Clone(words), 0, manager), " ")
}

// scriptName returns the path of a file of the project's, and the name of an installed program or its package.
func (v *view) scriptName(script string) string {
	if at := strings.LastIndex(script, "node_modules/"); at >= 0 {
		parts := strings.Split(script[at:], "/")
		if len(parts) > 2 && (parts[1] == ".bin" || strings.HasPrefix(parts[1], "@")) {
			return strings.TrimPrefix(parts[1]+"/", ".bin/") + parts[2]
		}
		return parts[1]
	}
	script = strings.TrimPrefix(v.shownPath(script), "./")
	if path.IsAbs(script) || strings.Contains(script, "venv/") {
		return path.Base(script)
	}
	return script
}

// entitle gives a finding the title of its process, and the chain of programs down to that. A shell that
// only runs a line of text for its caller is left out.
func (v *view) entitle(f *Finding) {
	var chain []string
	for p := range v.lineage(v.byPID[f.PID]) {
		title := tidy(v.titleOf(p), maxTitle)
		if p.PID == f.PID {
			f.Title = title
		} else if title == "" && shell.runs(p) {
			continue
		}
		chain = append(chain, cmp.Or(title, tidy(p.Name, maxTitle)))
	}
	slices.Reverse(chain)
	if chain = slices.Compact(chain); len(chain) > maxParents {
		chain = slices.Delete(chain, 1, len(chain)-maxParents+1)
	}
	if len(chain) > 1 || f.Title != "" {
		f.Parents = chain
	}
}
