//go:build !linux || standin

package inspect

import (
	"context"
	"errors"
	"io"

	"github.com/timebox/timebox/internal/sys/arch"
)

// ReadsMemory says whether this back end can read another process's memory.
const ReadsMemory = false

// Memory is the hold on a process that the Linux back end gives. There is none here.
type Memory interface {
	io.ReaderAt
	io.Closer
	Process() *Process
	Mappings() []Mapping
	Executable() string
	Dir() string
	Open(path string) (Image, error)
	Registers(ctx context.Context, thread int) (arch.Registers, error)
}

// OpenMemory is not supported by this back end.
func OpenMemory(*Process, bool) (Memory, error) { return nil, errors.ErrUnsupported }

// MemoryKills is not supported by this back end.
func MemoryKills() (count uint64, known bool) { return 0, false }

// Pause fails.
func (*Memory) Pause(context.Context, int) (arch.Registers, func() bool, error) {
	return arch.Registers{}, nil, errors.ErrUnsupported
}
