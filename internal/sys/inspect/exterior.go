package inspect

import (
	"context"
	"errors"
	"path"

	"github.com/timebox/timebox/internal/sys/arch"
)

// Exterior is what shows of a process whose memory does not. It has the methods of Memory, and those about files
// still work once the process has ended.
type Exterior struct {
	process         *Process
	executable, dir string
	mappings        []Mapping
}

// Process is the snapshot that it was opened for.
func (e *Exterior) Process() *Process { return e.process }

// Mappings is nil where the system does not list them.
func (e *Exterior) Mappings() []Mapping { return e.mappings }

// Executable is the path of the process's program.
func (e *Exterior) Executable() string { return e.executable }

// Dir is the process's working folder.
func (e *Exterior) Dir() string { return e.dir }

// Open opens a regular file among those that this process sees.
func (e *Exterior) Open(file string) (Image, error) {
	if !path.IsAbs(file) {
		file = path.Join(e.dir, file)
	}
	return openImage(file)
}

// ReadAt is not supported.
func (*Exterior) ReadAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }

// Registers is not supported.
func (*Exterior) Registers(context.Context, int) (arch.Registers, error) {
	return arch.Registers{}, errors.ErrUnsupported
}

// Pause is not supported.
func (*Exterior) Pause(context.Context, int) (arch.Registers, func() bool, error) {
	return arch.Registers{}, nil, errors.ErrUnsupported
}
