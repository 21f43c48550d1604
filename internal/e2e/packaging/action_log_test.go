//go:build unix

package packaging

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// awaitFile waits until a file has some content.
func awaitFile(t *testing.T, path string) {
	t.Helper()
	for began := time.Now(); time.Since(began) < timeout; time.Sleep(10 * time.Millisecond) {
		if info, err := os.Stat(path); err == nil && info.Size() > 0 {
			return
		}
	}
	t.Fatalf("%s is still empty", path)
}

func (s step) staysSmall() {
	s.t.Helper()
	if runtime.GOOS != "linux" {
		return
	}
	status := read(s.t, fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1])
	must(s.t, err)
	if peak > 200<<10 {
		s.t.Fatalf("the Action took %d MiB", peak>>10)
	}
}

func (s step) readsAll(log *os.File) {
	s.t.Helper()
	_, err := io.Copy(&s.stdout, log)
	must(s.t, err)
}

func TestActionKeepsItsLimitAndItsSizeWhileTheLogIsNotRead(t *testing.T) {
	b := newRunner(t)
	s, log := b.startUnreadStep(inputs{"timeout": "3s", "run": "head -c 400000000 /dev/zero; touch printed"})
	awaitFile(t, s.summaryFile)
	s.staysSmall()
	s.readsAll(log)
	s.exits(124)
	equal(t, b.run("ls"), "")
}

func TestActionLosesNothingToALateReader(t *testing.T) {
	b := newRunner(t)
	// The backlog is full by the time that the command has printed its first part.
	s, log := b.startUnreadStep(inputs{"run": `seq -f %0999g 4300; echo >full; seq -f %0999g 4301 20000`})
	awaitFile(t, b.path("full"))
	s.readsAll(log)
	equal(t, strings.Contains(s.exits(0), b.run("seq", "-f", "%0999g", "20000")), true)
}

func TestActionCancelWhileTheLogIsNotRead(t *testing.T) {
	b := newRunner(t)
	var s step
	var log *os.File
	gone := b.watchTree(func() {
		s, log = b.startUnreadStep(inputs{"kill-after": "1", "run": `seq -f %0999g 4500; echo end; ` + holdingTree})
	})
	must(t, s.Process.Signal(syscall.SIGINT))
	gone()
	awaitFile(t, s.summaryFile)
	s.readsAll(log)
	o := s.ends(130)
	equal(t, o.outputs["error-code"], "CANCELLED")
	matches(t, o.log[len(o.log)-2000:], `4500\nend\n`)
}

func TestActionLeavesTheOutputOutWhereAMaskMayHaveBeenDropped(t *testing.T) {
	b := newRunnerWithToken(t)
	b.setenv("TIMEBOX_MAX_OUTPUT=1k")
	// The command floods all through the grace, and so past any room that is made for it.
	s, log := b.startUnreadStep(inputs{"timeout": "1s", "kill-after": "3", "run": `trap '' TERM
		seq -f %0999g 50000; ` + addToken + `seq 100000; yes "using $TOKEN"`})
	awaitFile(t, s.summaryFile)
	s.readsAll(log)
	s.exits(124)
	matches(t, s.stdout.String()[s.stdout.Len()-2000:], `timebox: OUTPUT_LOST.*\n(.*\n)*timebox: the output is left out`)
	lacks(t, read(t, s.summaryFile)+read(t, s.outputFile), token)
}

func TestActionStaysSmallWithAnEndlessLine(t *testing.T) {
	for _, start := range []string{"plain", "::add-mask::"} {
		t.Run(start, func(t *testing.T) {
			b := newRunner(t)
			must(t, syscall.Mkfifo(b.path("next"), 0o600))
			s, log := b.startUnreadStep(inputs{"run": "printf " + start + `; head -c 250000000 /dev/zero | tr '\0' x
				echo >printed; read <next`})
			go func() { _, _ = io.Copy(io.Discard, log) }()
			awaitFile(t, b.path("printed"))
			s.staysSmall()
			b.write("next", "\n")
			s.exits(0)
		})
	}
}
