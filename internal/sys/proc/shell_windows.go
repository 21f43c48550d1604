package proc

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// ShellCommand returns the words that run shell text: with the bash of Git for Windows, or else with cmd.
func ShellCommand(text string) []string {
	if bash := (Command{Env: os.Environ()}).gitBash(); bash != "" {
		return []string{bash, "-c", text}
	}
	return []string{systemCmd(), "/d", "/s", "/c", text}
}

// systemCmd ignores COMSPEC, which may name a shell with other rules of quoting.
func systemCmd() string {
	system, _ := windows.GetSystemDirectory()
	return filepath.Join(system, "cmd.exe")
}

// gitBash looks around the git on PATH, and then where the installer puts it. It never asks PATH for
// bash, which is often the launcher of WSL, whose processes no job object can hold.
func (c Command) gitBash() string {
	var roots []string
	for _, dir := range c.searchPath() {
		if filepath.IsAbs(dir) && isFile(filepath.Join(dir, "git.exe")) {
			// It is in cmd, bin or mingw64\bin.
			roots = append(roots, filepath.Join(dir, ".."), filepath.Join(dir, `..\..`))
		}
	}
	for _, place := range [][2]string{
		{"ProgramFiles", "Git"}, {"ProgramFiles(x86)", "Git"}, {"LOCALAPPDATA", `Programs\Git`},
	} {
		if dir := c.variable(place[0]); filepath.IsAbs(dir) {
			roots = append(roots, filepath.Join(dir, place[1]))
		}
	}
	for _, root := range roots {
		// Any user can make a folder bin at the top of a drive.
		if bash := filepath.Join(root, `bin\bash.exe`); root != filepath.Dir(root) && isFile(bash) {
			return bash
		}
	}
	return ""
}
