//go:build !portable

package inspect

import (
	"context"
	"errors"
	"strconv"
	"strings"
)

// Registers says where a blocked thread stands, which wakes nothing.
func (m *Memory) Registers(_ context.Context, thread int) (Registers, error) {
	fields := strings.Fields(readFile(procDir(m.process.PID) + "task/" + strconv.Itoa(thread) + "/syscall"))
	if len(fields) < 3 {
		return Registers{}, errors.New("the thread is running or hidden")
	}
	return Registers{SP: number(fields[len(fields)-2]), PC: number(fields[len(fields)-1])}, nil
}
