//go:build (amd64 || arm64) && !standin

package inspect

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/arch"
	"github.com/timebox/timebox/internal/testkit"
)

type restless struct {
	*exec.Cmd
	input io.Closer
	pid   int
}

func startRestless(t *testing.T, mode string) restless {
	t.Helper()
	program := testkit.Build(t, "testdata", "cc", "-pthread", "-o", testkit.Output, "restless.c")
	cmd := exec.Command(program, mode)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, _ := cmd.StdinPipe()
	lines, _ := cmd.StdoutPipe()
	err := cmd.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	_, _ = bufio.NewReader(lines).ReadString('\n')
	return restless{cmd, input, cmd.Process.Pid}
}

func (r restless) open(t *testing.T, mayStop bool) *Memory {
	t.Helper()
	p, _ := Get(r.pid)
	memory, err := OpenMemory(&p, mayStop)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = memory.Close() })
	return memory
}

func (r restless) state() State {
	p, _ := Get(r.pid)
	return p.State
}

func (r restless) traced() bool { return valueOf(readFile(procDir(r.pid)+"status"), "TracerPid") != 0 }

func (r restless) wantUndisturbed(t *testing.T) {
	t.Helper()
	until(t, "it is detached", func() bool { return !r.traced() })
	state := r.state()
	if state != Running && state != Sleeping {
		t.Fatalf("its state is %c", state)
	}
}

func TestRegistersOfARunningThread(t *testing.T) {
	r := startRestless(t, "spin")
	memory := r.open(t, true)
	until(t, "the registers are those of main", func() bool {
		registers, _ := memory.Registers(context.Background(), r.pid)
		in := func(address uint64) string {
			for _, mapping := range memory.Mappings() {
				if mapping.Start <= address && address < mapping.End {
					return mapping.Path
				}
			}
			return ""
		}
		return in(registers.PC) == r.Path && in(registers.SP) == "[stack]" && in(registers.FP) == "[stack]"
	})
	r.wantUndisturbed(t)
}

func TestRunningThreadIsLeftAloneUnlessAllowed(t *testing.T) {
	r := startRestless(t, "spin")
	memory := r.open(t, false)
	until(t, "it is refused", func() bool {
		registers, err := memory.Registers(context.Background(), r.pid)
		if registers.FP != 0 {
			t.Fatal("it was stopped")
		}
		return err != nil
	})
}

func TestThreadOfAnotherProcessIsNotStopped(t *testing.T) {
	r, other := startRestless(t, "spin"), startRestless(t, "spin")
	_, err := r.open(t, true).Registers(context.Background(), other.pid)
	if !errors.Is(err, os.ErrProcessDone) {
		t.Fatalf("got %v", err)
	}
}

// Each of these programs exits as soon as it notices anything.
func TestStopsGoUnnoticed(t *testing.T) {
	for _, mode := range []string{"signals", "epoll"} {
		t.Run(mode, func(t *testing.T) {
			r := startRestless(t, mode)
			for range 300 {
				_, _ = runningRegisters(context.Background(), r.pid, r.pid)
				time.Sleep(20 * time.Microsecond)
			}
			r.wantUndisturbed(t)
		})
	}
}

func TestStoppedProcessStaysStopped(t *testing.T) {
	r := startRestless(t, "spin")
	_ = r.Process.Signal(syscall.SIGSTOP)
	until(t, "it has stopped", func() bool { return r.state() == Stopped })
	_, _ = runningRegisters(context.Background(), r.pid, r.pid)
	until(t, "it has stopped again", func() bool { return r.state() == Stopped && !r.traced() })
}

func TestThreadsThatEndMeanwhileLeaveNoZombies(t *testing.T) {
	r := startRestless(t, "threads")
	threads := func() []int {
		ids, _ := numbersIn(procDir(r.pid) + "task")
		return ids
	}
	for range 500 {
		ids := threads()
		_, _ = runningRegisters(context.Background(), r.pid, ids[len(ids)-1])
	}
	until(t, "all are reaped", func() bool { return len(threads()) <= 2 })
	r.wantUndisturbed(t)
}

// startUnstoppable gives a program that is still attached, after a try to stop it has failed.
func startUnstoppable(t *testing.T) restless {
	r := startRestless(t, "vfork")
	until(t, "it is in vfork", func() bool {
		children, _ := Children(r.pid)
		return r.state() == Disk && len(children) == 1
	})
	_, err := runningRegisters(context.Background(), r.pid, r.pid)
	if err == nil || !r.traced() {
		t.Fatalf("got %v", err)
	}
	return r
}

func TestThreadThatStopsLateIsLetGoEvenIfTheReaperTookTheReport(t *testing.T) {
	r := startUnstoppable(t)
	sys.Waiting.Lock()
	_ = r.input.Close()
	var status unix.WaitStatus
	_, err := unix.Wait4(r.pid, &status, 0, nil)
	sys.Waiting.Unlock()
	if err != nil || !status.Stopped() {
		t.Fatalf("got %v and status %#x", err, status)
	}
	until(t, "it has ended", func() bool { return r.state() == Zombie })
	_ = r.Wait()
	if r.ProcessState.ExitCode() != 7 {
		t.Fatalf("it ended with %v", r.ProcessState)
	}
}

func TestExitStatusOfATracedChildIsLeftToTheReaper(t *testing.T) {
	before := runtime.NumGoroutine()
	r := startUnstoppable(t)
	_ = r.Process.Kill()
	until(t, "the tracer is done", func() bool { return runtime.NumGoroutine() <= before })
	err := r.Wait()
	if r.ProcessState == nil || r.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Fatalf("got %v", err)
	}
}

func TestContextEndsTheWaitForTheReaper(t *testing.T) {
	r := startRestless(t, "spin")
	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	sys.Waiting.Lock()
	_, err := runningRegisters(ctx, r.pid, r.pid)
	sys.Waiting.Unlock()
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	r.wantUndisturbed(t)
}

func runningRegisters(ctx context.Context, pid, thread int) (arch.Registers, error) {
	registers, resume, err := pauseThread(ctx, &tracee{pid: pid, thread: thread})
	if err == nil {
		resume()
	}
	return registers, err
}
