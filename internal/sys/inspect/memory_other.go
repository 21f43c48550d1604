//go:build !linux || standin

package inspect

import (
	"context"
	"errors"
	"io"

	"github.com/timebox/timebox/internal/sys/arch"
)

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
	Pause(ctx context.Context, thread int) (arch.Registers, func() bool, error)
}

// OpenMemory is not supported by this back end.
func OpenMemory(*Process, bool) (Memory, error) { return nil, errors.ErrUnsupported }

// MemoryKills is not supported by this back end.
func MemoryKills() (count uint64, known bool) { return 0, false }
