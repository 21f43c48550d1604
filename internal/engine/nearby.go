package engine

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
)

// adviseNearby says where a program lies that is not on PATH but installed in the project, or returns "".
func adviseNearby(dir, name string) string {
	if name == "" || strings.ContainsAny(name, `/\`) {
		return ""
	}
	path := sys.Promptly(func() string { return findNearby(dir, name) }, "")
	if path == "" {
		return ""
	}
	return "It is installed, but not on PATH: run it as " +
		text.ShellJoin([]string{text.OneLine(filepath.ToSlash(path))}) + "."
}

// findNearby looks in node_modules and in virtual environments, in dir and the folders above it. The path
// that it returns starts from dir.
func findNearby(dir, name string) string {
	folder, err := filepath.Abs(dir)
	for up := "."; err == nil; up, folder = filepath.Join(up, ".."), filepath.Dir(folder) {
		places := []string{filepath.Join("node_modules", ".bin")}
		// An environment may have any name, but above dir only the usual ones are tried.
		environments := []string{".venv", "venv"}
		if up == "." {
			markers, _ := filepath.Glob(filepath.Join(dir, "*", "pyvenv.cfg"))
			for _, marker := range markers {
				environments = append(environments, filepath.Base(filepath.Dir(marker)))
			}
		}
		for _, environment := range environments {
			places = append(places, filepath.Join(environment, "bin"), filepath.Join(environment, "Scripts"))
		}
		for _, place := range places {
			if (proc.Command{Env: os.Environ()}).Find(filepath.Join(folder, place, name)) != "" {
				return filepath.Join(up, place, name)
			}
		}
		if folder == filepath.Dir(folder) {
			break
		}
	}
	return ""
}

// missingProgram returns the name that a shell's last words say was not found, or "".
func missingProgram(output string) string {
	match := regexp.MustCompile(`: ([\w.+-]+): (command )?not found\s*$`).FindStringSubmatch(output)
	if match == nil {
		return ""
	}
	return match[1]
}
