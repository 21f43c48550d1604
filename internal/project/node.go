package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func packageScripts(f file) (Project, error) {
	err := json.Unmarshal(f.text, new(json.RawMessage))
	if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
		return Project{}, f.problem(f.lineAt(int(syntax.Offset)-1), syntax.Error())
	}
	root := gjson.ParseBytes(f.text)
	table := root.Get("scripts")
	if !root.IsObject() {
		return Project{}, f.problem(1, "the file must hold a JSON object")
	} else if table.Type != gjson.Null && !table.IsObject() {
		return Project{}, f.problem(f.lineAt(table.Index), `"scripts" must be an object`)
	}
	manager, err := packageManager(f.dir)
	if err != nil {
		return Project{}, err
	}
	var scripts []Script
	for key, value := range table.ForEach {
		// A key such as "//" is the usual way to write a comment.
		if value.Type == gjson.String && key.Str != "" && !strings.HasPrefix(key.Str, "//") {
			script := named(key.Str, manager, "run")
			if manager == "npm" && !strings.HasPrefix(key.Str, "-") {
				script.separator = "--"
			}
			scripts = append(scripts, script)
		}
		if len(scripts) > maxNames {
			break
		}
	}
	return Project{Scripts: scripts}, nil
}

// packageManager goes by what package.json declares and then by lock files, looking upwards for the
// root of a workspace. Where several managers are declared, the lock file chooses among them.
func packageManager(dir string) (string, error) {
	lockFiles := [][2]string{
		{"pnpm-lock.yaml", "pnpm"},
		{"pnpm-workspace.yaml", "pnpm"},
		{"yarn.lock", "yarn"},
		{"bun.lock", "bun"},
		{"bun.lockb", "bun"},
		{"package-lock.json", "npm"},
	}
	var allowed []string
	choose := func(manager string) string {
		if len(allowed) == 0 || slices.Contains(allowed, manager) {
			return manager
		}
		return allowed[0]
	}
	dir, _ = filepath.Abs(dir)
	for {
		declared, err := declaredManagers(dir)
		if err != nil {
			return "", err
		} else if len(declared) == 1 {
			return choose(declared[0]), nil
		} else if len(allowed) == 0 {
			allowed = declared
		}
		for _, lock := range lockFiles {
			if exists(dir, lock[0]) {
				return choose(lock[1]), nil
			}
		}
		if exists(dir, ".git") || dir == filepath.Dir(dir) {
			return choose("npm"), nil
		}
		dir = filepath.Dir(dir)
	}
}

// declaredManagers returns the manager in the packageManager field, or else those in devEngines.
// It passes over a file that cannot be read, since a parent folder may be someone else's.
func declaredManagers(dir string) ([]string, error) {
	entries, _ := os.ReadDir(dir)
	f, err := readFile(dir, findName(entries, []string{"package.json"}))
	if _, refused := errors.AsType[tooLarge](err); refused {
		return nil, err
	}
	engines := gjson.GetBytes(f.text, "devEngines.packageManager")
	pinned := knownManager(gjson.GetBytes(f.text, "packageManager"))
	if name := cmp.Or(pinned, knownManager(engines.Get("name"))); name != "" {
		return []string{name}, nil
	}
	var managers []string
	for _, engine := range engines.ForEach {
		if name := knownManager(engine.Get("name")); name != "" && !slices.Contains(managers, name) {
			managers = append(managers, name)
		}
	}
	return managers, nil
}

// knownManager returns the "pnpm" of "pnpm@9.0.0". It returns "" for any other program, which must not be run.
func knownManager(declared gjson.Result) string {
	name, _, _ := strings.Cut(declared.Str, "@")
	name = strings.ToLower(strings.TrimSpace(name))
	if !slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, name) {
		return ""
	}
	return name
}
