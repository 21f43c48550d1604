//go:build unix

package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

var (
	gnuTimeout = flag.String("gnu", "", "the path of GNU timeout 9.11, to compare with")
	gnuLines   = flag.Int("gnu.lines", 300, "how many command lines to compare")
)

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func randomText(r *rand.Rand, pieces ...string) string {
	var text strings.Builder
	for range r.IntN(5) {
		text.WriteString(pick(r, pieces...))
	}
	return text.String()
}

func randomInterval(r *rand.Rand) string {
	return randomText(r, "0", "1", "9", "00", ".", "e", "E", "-", "+", "0x", "p", "f", "d", "s", "m", "h", " ", "inf", "inity", "nan", "400", ",", "_", "\t", "'", "\\", "é", "\xff")
}

func randomSignal(r *rand.Rand) string {
	if r.IntN(4) == 0 {
		return randomText(r, "SIG", "sig", "RTMIN", "rtmax", "+", "-", "1", "0", "3", "HUP", " ", "EXIT", "12", "25")
	}
	if number := r.IntN(300); r.IntN(3) == 0 {
		return fmt.Sprint(number % (1 + r.IntN(300)))
	}
	return pick(r, "", "SIG", "sig") + pick(r, "TERM", "hup", "Int", "QUIT", "KILL", "USR1", "usr2", "ALRM", "PIPE", "CONT", "WINCH", "URG",
		"ABRT", "IOT", "SEGV", "BUS", "FPE", "ILL", "TRAP", "SYS", "XCPU", "XFSZ", "VTALRM", "PROF", "IO", "POLL", "PWR", "STKFLT", "RTMIN", "RTMIN+3", "RTMAX-2", "RTMAX", "0")
}

// randomLine returns arguments whose outcome does not depend on a race: the command either ends at once
// under a limit that cannot fire, or outlasts a short one by far.
func randomLine(r *rand.Rand) []string {
	var args []string
	for range r.IntN(4) {
		switch r.IntN(12) {
		case 0, 1:
			args = append(args, pick(r, "-v", "--verbose", "--verb", "-vp", "-fv"))
		case 2:
			args = append(args, pick(r, "-p", "--preserve-status", "--pre", "-f", "--foreground", "--f"))
		case 3, 4, 5:
			args = append(args, pick(r, "-s", "--signal", "--sig", "-vs"), randomSignal(r))
		case 6:
			args = append(args, pick(r, "-s", "--signal=", "--s=")+randomSignal(r))
		case 7, 8:
			args = append(args, pick(r, "-k", "--kill-after=", "--k=", "-vk")+pick(r, ".15", "0", "1e9", "bad", "0.15s"))
		case 9:
			if r.IntN(2) == 0 {
				args = append(args, pick(r, "--", "-x", "--v", "--ver=1", "--nope", "--verbose=1", "-", "--=", "---", "-k", "--signal", "-é", "-:"))
			}
		}
	}
	switch r.IntN(5) {
	case 0:
		// The command does not exist, so the interval matters only as text.
		return append(args, randomInterval(r), pick(r, "no-such", "", ".", "a'b", "x\ny", "é", "\xff", "/etc/passwd", "/etc/passwd/x", "a’b", `a\b`))
	case 1:
		return append(args, pick(r, "0", "9", "1d", "inf", "0x9"), "sh", "-c",
			pick(r, "echo out; exit 3", "exit 124", "kill -TERM $$", "kill -USR2 $$", "kill -35 $$", "kill -34 $$", "kill -KILL $$", "grep SigIgn /proc/$$/status"))
	case 2:
		return args
	}
	return append(args, pick(r, ".15", "0.15s", "15e-2", ".0025m", "0x.28"), "sh", "-c",
		pick(r, "exec sleep .7", "trap '' TERM HUP USR1; exec sleep .7", "trap 'exit 7' TERM INT; sleep .7 >/dev/null 2>&1 & wait"))
}

// harmsGNU leaves out the signals with which GNU timeout stops or kills itself, and CHLD, after which
// it never learns that the command has ended. docs/reference/gnu.md lists them.
func harmsGNU(args []string) bool {
	for _, arg := range args {
		var number int
		if _, err := fmt.Sscan(strings.TrimLeft(arg, "-=signalSIG"), &number); err == nil && slices.Contains([]int{17, 19, 32, 33}, number&0x7f) {
			return true
		}
	}
	return false
}

func observeTimeout(t *testing.T, path, locale string, ignored string, args []string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-c", "ulimit -c 0; " + ignored + ` exec -a timeout "$0" "$@"`, path}, args...)...)
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=" + locale}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Dir = &stdout, &stderr, os.TempDir()
	_ = cmd.Run()
	if usage, _, _ := bytes.Cut(stdout.Bytes(), []byte("\n")); bytes.HasPrefix(usage, []byte("Usage:")) {
		stdout.Truncate(len(usage)) // The rest of the help is each program's own.
	}
	return fmt.Sprintf("%v, stdout %q, stderr %q", cmd.ProcessState, &stdout, &stderr)
}

func TestGNUDifferential(t *testing.T) {
	t.Parallel()
	if *gnuTimeout == "" {
		t.Skip("needs -gnu")
	}
	reference, err := filepath.Abs(*gnuTimeout)
	must(t, err)
	for seed := range *gnuLines {
		r := rand.New(rand.NewPCG(uint64(seed), 911))
		args, locale := randomLine(r), pick(r, "C", "C.UTF-8")
		for harmsGNU(args) {
			args = randomLine(r)
		}
		ignored := pick(r, "", "", "", "trap '' HUP;", "trap '' PIPE QUIT;", "trap '' INT TERM USR1;", "trap '' ALRM CHLD TTIN;")
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			want, got := observeTimeout(t, reference, locale, ignored, args), observeTimeout(t, binary, locale, ignored, args)
			if got != want {
				t.Errorf("%s LC_ALL=%s timeout %q\n got %s\nwant %s", ignored, locale, args, got, want)
			}
		})
	}
}
