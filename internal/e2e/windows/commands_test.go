//go:build windows

package windows

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

func (r result) printedArguments(want ...string) {
	r.t.Helper()
	var got []string
	_ = json.Unmarshal([]byte(r.ok().text("data.stdout")), &got)
	if !slices.Equal(got, want) {
		r.t.Errorf("the arguments are %q, not %q, in %s", got, want, r.Raw)
	}
}

func awkwardArguments() []string {
	return []string{
		"plain", "", "a b", "a&echo", "x|y", "<in", ">out", "^", "a^b", "(", ")", "%PATH%", "100%", "%%", "%1", "%~dp0", "%cd:~,%", "!PATH!",
		`C:\dir\`, `C:\a dir\`, `\\host\share`, "a,b;c=d", "*.go", "it's", "é世界", "\t", `{"a":"b"}`, `say "hi" & more`, `\"x\"`, `""`,
	}
}

func TestArgumentsReachAProgramAsTheyAre(t *testing.T) {
	args := append(awkwardArguments(), `"`, `" & echo "`, "two\nlines")
	newBox(t).run(append([]string{"helper", "args"}, args...)...).printedArguments(args...)
}

func TestArgumentsPassThroughABatchFileAsTheyAre(t *testing.T) {
	b := newBox(t)
	b.write(`bin\forward.cmd`, "@helper args %*\r\n")
	b.run(append([]string{"forward"}, awkwardArguments()...)...).printedArguments(awkwardArguments()...)
	// The system drops these endings, and would then run the file with cmd.
	b.run(`bin\forward.cmd. `, "a&echo").printedArguments("a&echo")

	b.write(`a&b (c)\each.bat`, "@helper args %1 \"%~2\"\r\n@exit /b 5\r\n")
	b.run("a&b (c)/each", "a&b", "c | d").fails("COMMAND_FAILED", 5).is("data.stdout", `["a\u0026b","c | d"]`+"\n")
}

func TestArgumentsThatABatchFileCannotTakeAreRefused(t *testing.T) {
	b := newBox(t)
	b.write(`bin\forward.cmd`, "@helper note=ran\r\n")
	for _, arg := range []string{"two\nlines", `"`, `"&echo secret&"`, `"two words"`} {
		r := b.run("forward", "fine", arg).fails("INVALID_ARGUMENT", 125).has("error.message", "argument 2")
		equal(t, strings.Contains(r.Raw, "secret"), false)
	}
	equal(t, exists(b.path("ran")), false)
}

func TestLookUp(t *testing.T) {
	b := newBox(t)
	b.write(`bin\tool`, "#!/bin/sh\n")
	b.write(`bin\tool.js`, "")
	b.write(`bin\tool.cmd`, "@echo cmd\r\n")
	b.write(`bin\tool.bat`, "@echo bat\r\n")
	b.write("tool.cmd", "@echo planted\r\n")
	b.write("local.cmd", "@echo local\r\n")
	b.write(`bin\script.js`, "")
	b.env = append(b.env, "PATHEXT=.JS;.EXE;.CMD;.BAT")
	b.run("TOOL").ok().is("data.stdout", "cmd\n")
	b.run("tool.bat").ok().is("data.stdout", "bat\n")
	b.run("-C", "bin", "../local").ok().is("data.stdout", "local\n")
	b.run("local").fails("COMMAND_NOT_FOUND", 127).has("error.suggestion", "./")
	b.run("--background", "absent").fails("COMMAND_NOT_FOUND", 127)
	b.run("script").fails("COMMAND_NOT_EXECUTABLE", 126)
	b.run("./bin").fails("COMMAND_NOT_EXECUTABLE", 126)
}

func TestShellTextGoesToCmdWithoutGit(t *testing.T) {
	b := newBox(t)
	// A bash on PATH may be the launcher of WSL.
	must(t, copyFile(helperPath, b.path(`bin\bash.exe`)))
	b.run("-c", `"`+helperPath+`" "say=a & b" && exit 6`).fails("COMMAND_FAILED", 6).is("data.stdout", "a & b\n")
	b.run(os.Getenv("ComSpec"), "/c", `helper "say=a b"`).ok().is("data.stdout", "a b\n")
	b.run("-c", "echo one\necho two").fails("INVALID_ARGUMENT", 125)
}

func TestShellTextGoesToGitsBash(t *testing.T) {
	b := newBox(t)
	const text = "echo \"$HOME\" | wc\necho two"
	must(t, copyFile(helperPath, b.path(`programs\Git\bin\bash.exe`)))
	b.run("-c", text).printedArguments(text)

	must(t, os.Rename(b.path(`programs\Git`), b.path("portable")))
	b.write(`portable\cmd\git.exe`, "")
	b.env = append(b.env, "Path="+b.path(`portable\cmd`))
	b.run("-c", text).printedArguments(text)
}

func TestProgramOfMSYS2GetsItsOwnQuoting(t *testing.T) {
	b := newBox(t)
	must(t, copyFile(helperPath, b.path(`bin\sh.exe`)))
	b.write(`usr\bin\msys-2.0.dll`, "")
	b.run("sh", "command-line", "*.go", `a\b "c"`, `C:\it's\`, "").ok().
		is("data.stdout", `"`+b.path(`bin\sh.exe`)+`" "command-line" "*.go" "a\\b \"c\"" C":\\it's\\" ""`+"\n")
}

func TestProgramOfMSYS2IsKnownByWhatItImports(t *testing.T) {
	b := newBox(t)
	b.write(`bin\msys-2.0.dll`, "")
	must(t, copyFile(helperPath, b.path(`bin\jq.exe`)))
	b.run("jq", "args", `\d+`, `C:\a\b`).printedArguments(`\d+`, `C:\a\b`)

	native, err := os.ReadFile(helperPath)
	must(t, err)
	b.write(`bin\grep.exe`, strings.ReplaceAll(string(native), "kernel32.dll", "msys-2.0.dll"))
	b.run("grep", "args", strings.Repeat("x", 8200)).fails("INVALID_ARGUMENT", 125).has("error.message", "cut off argument 2")
}

func TestLineThatIsTooLongForCmdIsRefused(t *testing.T) {
	b := newBox(t)
	b.write(`bin\tool.cmd`, "@echo ran\r\n")
	b.run("tool", strings.Repeat("x", 7000)).ok()
	b.run("tool", strings.Repeat("%", 1100)).fails("INVALID_ARGUMENT", 125).has("error.message", "8191")
}
