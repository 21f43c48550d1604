//go:build unix

package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// underEachShell runs a subtest for each program that may be sh: macOS has bash, Debian dash, and Alpine busybox.
func (b *box) underEachShell(test func(in *box, shell []string)) {
	for _, shell := range [][]string{{"dash"}, {"bash", "--posix"}, {"busybox", "sh"}} {
		b.t.Run(shell[0], func(t *testing.T) {
			in := newBox(t, shell[0])
			in.dir, in.env = b.dir, slices.Clone(b.env)
			test(in, shell)
		})
	}
}

func newLinuxInstall(t *testing.T) *box {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	b := newProject(t)
	b.run("npm", "install", npmName)
	return b
}

func TestLauncherPassesOnTheWholeEnvironment(t *testing.T) {
	var everyByte []byte
	for c := range 255 {
		everyByte = append(everyByte, byte(c+1))
	}
	// Two copies of this would not fit in an exec, and its first variable is as long as one can be.
	large := []string{"a-b=" + strings.Repeat("\xff", 128<<10-len("a-b=")-1)}
	for n := range 12 {
		large = append(large, fmt.Sprintf("LARGE%d=%s", n, strings.Repeat("x", 100_000)))
	}
	environments := [][]string{
		{},
		{"spring.profiles.active=test", "a-b=", "1st=a=b", "a b=\n'\"$(x)\n"},
		{"\xe9=" + string(everyByte), "PLAIN=" + string(everyByte)},
		{"BASH_FUNC_f%%=() { echo   spaced; }", "BASH_FUNC_cd%%=() { exit 9; }", "BASH_FUNC_echo%%=() { exit 9; }"},
		{"PWD=/absent", "OLDPWD=/absent", "IFS=x", "OPTIND=5", "PS1=a", "PS4=b", "_=c", "SHLVL=7", "PPID=3", "LINENO=9"},
		{"file=1", "folder=2", "target=3", "machine=4", "prefix=5", "build=6", "exports=7", "PATH="},
		{"SHELLOPTS=allexport:errexit:noglob:nounset"},
		large,
	}
	newLinuxInstall(t).underEachShell(func(in *box, shell []string) {
		for _, in.env = range environments {
			got := in.run(slices.Concat(shell, []string{localLauncher, "--gnu", "60", "/usr/bin/env", "-0"})...)
			equal(in.t, got, strings.Join(append(slices.Clone(in.env), ""), "\x00"))
		}
	})
}

func TestLauncherShowsNoValueOnACommandLineOrInATrace(t *testing.T) {
	newLinuxInstall(t).underEachShell(func(in *box, shell []string) {
		in.setenv("a.b=private", "SHELLOPTS=verbose:xtrace")
		words := []string{"--gnu", "60", "dash", "-c", `cat /proc/$PPID/cmdline`}
		p := in.start(slices.Concat(shell, []string{localLauncher}, words)...)
		_, arguments, _ := strings.Cut(p.exits(0), "\x00")
		equal(in.t, arguments, strings.Join(words, "\x00")+"\x00")
		equal(in.t, strings.Contains(p.stderr.String(), "TIMEBOX_LAUNCHER"), false)
	})
}

func TestLauncherKeepsDescriptorsWithTheEnvironment(t *testing.T) {
	b := newLinuxInstall(t)
	b.write("note", "held\n")
	b.underEachShell(func(in *box, shell []string) {
		in.setenv("a.b=kept")
		note, err := os.Open(in.path("note"))
		must(in.t, err)
		defer note.Close()
		inherit := func(p *process) { p.Stdin, p.ExtraFiles = note, slices.Repeat([]*os.File{note}, 7) }
		words := []string{localLauncher, "-c", `printenv a.b; cat - /dev/fd/{3..9}`}
		result := envelopeOf(in.t, in.startWith(inherit, slices.Concat(shell, words)...).exits(0))
		equal(in.t, result.Get("data.stdout").Str, "kept\n"+strings.Repeat("held\n", 8))
	})
}

func TestLauncherWithoutProc(t *testing.T) {
	hideProc := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs none /proc && exec "$@"`, "-"}
	if exec.Command(hideProc[0], append(hideProc[1:], "true")...).Run() != nil {
		t.Skip("needs a mount namespace")
	}
	newLinuxInstall(t).underEachShell(func(in *box, shell []string) {
		in.setenv("file=kept")
		p := in.start(slices.Concat(hideProc, shell, []string{localLauncher, "--gnu", "60", "printenv", "file"})...)
		equal(in.t, p.exits(0)+p.stderr.String(), "kept\n")
	})
}
