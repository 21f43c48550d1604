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
// A running one is stopped for a moment if that is allowed. The error for a thread that has ended is
// [os.ErrProcessDone].
func (m *Memory) Registers(ctx context.Context, thread int) (arch.Registers, error) {
	dir := threadDir(m.process.PID, thread)
	fields := strings.Fields(readFile(dir + "syscall"))
	if len(fields) >= 3 && number(fields[len(fields)-1]) != 0 {
		return arch.Registers{SP: number(fields[len(fields)-2]), PC: number(fields[len(fields)-1])}, nil
	}
	stat, exists := parseStat(readFile(procDir(m.process.PID) + "stat"))
	switch {
	case !exists || !stat.Same(m.process) || hasEnded(dir):
		return arch.Registers{}, os.ErrProcessDone
	case len(fields) != 1:
		return arch.Registers{}, errors.New("the thread's registers are hidden")
	case !m.mayStop:
		return arch.Registers{}, errors.New("the thread is running and must not be stopped")
	}
	return runningRegisters(ctx, m.process.PID, thread)
}

func threadDir(pid, thread int) string { return procDir(pid) + "task/" + strconv.Itoa(thread) + "/" }

func hasEnded(threadDir string) bool {
	status := readFile(threadDir + "status")
	return status == "" || strings.Contains(status, "\nState:\tZ") || strings.Contains(status, "\nState:\tX")
}
