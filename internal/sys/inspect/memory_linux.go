//go:build !standin

package inspect

import (
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Memory is a read-only hold on one process. Its reads cannot reach a later process with the same pid.
type Memory struct {
	process *Process
	// dir is the folder in /proc through which it is read.
	dir      string
	file     *os.File
	mappings func() []Mapping
	// mayStop allows stopping a running thread for a moment.
	mayStop bool
}

// OpenMemory fails if the process is gone or the system hides it. The result must be closed.
func OpenMemory(p *Process, mayStop bool) (*Memory, error) {
	dir := livingDir(p)
	file, err := os.Open(dir + "mem")
	if errors.Is(err, unix.ESRCH) {
		// The first thread has ended just now.
		dir = livingDir(p)
		file, err = os.Open(dir + "mem")
	}
	if err != nil {
		return nil, err
	}
	now, ok := Get(p.PID)
	if !ok || !now.Same(p) {
		_ = file.Close()
		return nil, os.ErrProcessDone
	}
	mappings := sync.OnceValue(func() []Mapping { return parseMappings(readFile(dir + "maps")) })
	return &Memory{process: p, dir: dir, file: file, mappings: mappings, mayStop: mayStop}, nil
}

// livingDir is the process's folder, or another thread's if the first has ended and taken its view along.
func livingDir(p *Process) string {
	if readLink(procDir(p.PID)+"exe") == "" {
		for _, thread := range p.Threads {
			if thread.ID != p.PID {
				return threadDir(p.PID, thread.ID)
			}
		}
	}
	return procDir(p.PID)
}

// Close releases the hold.
func (m *Memory) Close() error { return m.file.Close() }

// ReadAt reads at an address.
func (m *Memory) ReadAt(into []byte, address int64) (int, error) { return m.file.ReadAt(into, address) }

// Process is the snapshot that the memory was opened for.
func (m *Memory) Process() *Process { return m.process }

// Mappings lists the address space in order, as it stood at the first call.
func (m *Memory) Mappings() []Mapping { return m.mappings() }

// Executable is the path of the process's program, as Mappings has it.
func (m *Memory) Executable() string { return readLink(m.dir + "exe") }

// Dir is the process's working folder.
func (m *Memory) Dir() string { return readLink(m.dir + "cwd") }

// Open opens a regular file under the path by which the process knows it. Its program can be opened
// even if that has been deleted.
func (m *Memory) Open(path string) (Image, error) {
	switch {
	case path == m.Executable():
		path = m.dir + "exe"
	case strings.HasPrefix(path, "/"):
		path = m.dir + "root" + path
	default:
		path = m.dir + "cwd/" + path
	}
	return openImage(path)
}

func parseMappings(content string) []Mapping {
	var mappings []Mapping
	for line := range strings.Lines(content) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
		if len(fields) < 6 {
			continue
		}
		start, end, _ := strings.Cut(fields[0], "-")
		mappings = append(mappings, Mapping{
			Start: hexNumber(start), End: hexNumber(end), Offset: hexNumber(fields[2]),
			Writable: strings.Contains(fields[1], "w"), Executable: strings.Contains(fields[1], "x"),
			Shared: strings.Contains(fields[1], "s"),
			Path:   strings.TrimLeft(fields[5], " "),
		})
	}
	return mappings
}
