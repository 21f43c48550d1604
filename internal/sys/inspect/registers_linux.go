//go:build !standin

package inspect

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/sys/arch"
)

// Registers says where a thread stands. For a blocked thread that wakes nothing, and gives only PC and SP.
// A running one is stopped for a moment if that is allowed, and so is any where /proc has no registers.
// The error for a thread that has ended is [os.ErrProcessDone].
func (m *Memory) Registers(ctx context.Context, thread int) (arch.Registers, error) {
	registers, resume, err := m.Pause(ctx, thread)
	if err == nil {
		resume()
	}
	return registers, err
}

// Pause is like Registers, but a running thread stays stopped until resume is called, or a short time has passed.
// That must be called unless there is an error, and reports whether the thread has stayed where it was.
func (m *Memory) Pause(ctx context.Context, thread int) (registers arch.Registers, resume func() bool, err error) {
	dir := threadDir(m.process.PID, thread)
	call := readFile(dir + "syscall")
	fields := strings.Fields(call)
	if len(fields) >= 3 && number(fields[len(fields)-1]) != 0 {
		stayed := func() bool { return readFile(dir+"syscall") == call }
		return arch.Registers{SP: number(fields[len(fields)-2]), PC: number(fields[len(fields)-1])}, stayed, nil
	}
	stat, exists := parseStat(readFile(procDir(m.process.PID) + "stat"))
	switch {
	case !exists || !stat.Same(m.process) || hasEnded(dir):
		return arch.Registers{}, nil, os.ErrProcessDone
	case len(fields) != 1 && offered().calls:
		return arch.Registers{}, nil, errors.New("the thread's registers are hidden")
	case !m.mayStop:
		return arch.Registers{}, nil, errors.New("the thread must not be stopped")
	}
	return pauseThread(ctx, &tracee{pid: m.process.PID, thread: thread})
}

func threadDir(pid, thread int) string { return procDir(pid) + "task/" + strconv.Itoa(thread) + "/" }

func hasEnded(threadDir string) bool {
	status := readFile(threadDir + "status")
	return status == "" || strings.Contains(status, "\nState:\tZ") || strings.Contains(status, "\nState:\tX")
}
