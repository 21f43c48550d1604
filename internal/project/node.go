package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func packageScripts(f file) ([]Script, error) {
	if syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(f.text, new(json.RawMessage))); broken {
		return nil, f.problem(f.lineAt(int(syntax.Offset)-1), syntax.Error())
	}
	root := gjson.ParseBytes(f.text)
	table := root.Get("scripts")
	if !root.IsObject() {
		return nil, f.problem(1, "the file must hold a JSON object")
	} else if table.Type != gjson.Null && !table.IsObject() {
		return nil, f.problem(f.lineAt(table.Index), `"scripts" must be an object`)
	}
	manager := packageManager(f.dir)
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
	}
	return scripts, nil
}

func (f file) lineAt(offset int) int {
	return 1 + bytes.Count(f.text[:min(max(0, offset), len(f.text))], []byte{'\n'})
}

// packageManager goes by the packageManager field and then by lock files, looking upwards for the
// root of a workspace.
func packageManager(dir string) string {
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
		if declared := declaredManager(dir); slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, declared) {
			return declared
		}
		for _, lock := range lockFiles {
			if exists(dir, lock[0]) {
				return lock[1]
			}
		}
		if exists(dir, ".git") || dir == filepath.Dir(dir) {
			return "npm"
		}
		dir = filepath.Dir(dir)
	}
}

func declaredManager(dir string) string {
	entries, _ := os.ReadDir(dir)
	path := filepath.Join(dir, findName(entries, []string{"package.json"}))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	raw, _ := os.ReadFile(path)
	name, _, _ := strings.Cut(gjson.GetBytes(decode(raw), "packageManager").Str, "@")
	return strings.ToLower(strings.TrimSpace(name))
}
