package project

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func packageScripts(f file) ([]Script, error) {
	err := json.Unmarshal(f.text, new(json.RawMessage))
	if syntax, broken := errors.AsType[*json.SyntaxError](err); broken {
		return nil, f.problem(f.lineAt(int(syntax.Offset)-1), syntax.Error())
	}
	root := gjson.ParseBytes(f.text)
	table := root.Get("scripts")
	if !root.IsObject() {
		return nil, f.problem(1, "the file must hold a JSON object")
	} else if table.Type != gjson.Null && !table.IsObject() {
		return nil, f.problem(f.lineAt(table.Index), `"scripts" must be an object`)
	}
	manager, err := packageManager(f.dir)
	if err != nil {
		return nil, err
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
	return scripts, nil
}

// packageManager goes by the packageManager field and then by lock files, looking upwards for the
// root of a workspace.
func packageManager(dir string) (string, error) {
	lockFiles := [][2]string{
		{"pnpm-lock.yaml", "pnpm"},
		{"pnpm-workspace.yaml", "pnpm"},
		{"yarn.lock", "yarn"},
		{"bun.lock", "bun"},
		{"bun.lockb", "bun"},
		{"package-lock.json", "npm"},
	}
	dir, _ = filepath.Abs(dir)
	for {
		declared, err := declaredManager(dir)
		if err != nil || slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, declared) {
			return declared, err
		}
		for _, lock := range lockFiles {
			if exists(dir, lock[0]) {
				return lock[1], nil
			}
		}
		if exists(dir, ".git") || dir == filepath.Dir(dir) {
			return "npm", nil
		}
		dir = filepath.Dir(dir)
	}
}

// declaredManager passes over a file that cannot be read, since a parent folder may be someone else's.
func declaredManager(dir string) (string, error) {
	entries, _ := os.ReadDir(dir)
	f, err := readFile(dir, findName(entries, []string{"package.json"}))
	if _, refused := errors.AsType[tooLarge](err); refused {
		return "", err
	}
	name, _, _ := strings.Cut(gjson.GetBytes(f.text, "packageManager").Str, "@")
	return strings.ToLower(strings.TrimSpace(name)), nil
}
