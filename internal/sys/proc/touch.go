package proc

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/internal/sys"
)

// Touch opens the files that a start will need, so that a file system which does not answer is waited
// for under a clock. The start itself cannot be given up, and on Linux it holds a part of Go's runtime,
// for which the next garbage collection makes every goroutine wait.
type Touch struct {
	path atomic.Pointer[string]
	done chan struct{}
}

// Touch returns once the files have answered, or after [sys.FileTimeout]. Errors are left for Start to find.
func (c Command) Touch() *Touch {
	t := &Touch{done: make(chan struct{})}
	t.path.Store(&c.Args[0])
	go func() {
		defer close(t.done)
		t.visit(c)
	}()
	select {
	case <-t.done:
	case <-time.After(sys.FileTimeout):
	}
	return t
}

// Done is closed when all the files have answered.
func (t *Touch) Done() <-chan struct{} { return t.done }

// Stuck returns the file that has yet to answer, if there is one.
func (t *Touch) Stuck() (path string, stuck bool) {
	select {
	case <-t.done:
		return "", false
	default:
		return *t.path.Load(), true
	}
}

func (t *Touch) visit(c Command) {
	if c.Dir != "" {
		t.path.Store(&c.Dir)
		_, _ = os.Stat(c.Dir + "/.")
	}
	candidates := c.candidates(c.Args[0])
	found := slices.IndexFunc(candidates, func(path string) bool { return t.isProgram(c.resolve(path)) })
	if found < 0 {
		return
	}
	interpreter := interpreterOf(c.resolve(candidates[found]))
	if interpreter != "" && t.isProgram(c.resolve(interpreter)) {
		interpreterOf(c.resolve(interpreter))
	}
}

func (t *Touch) isProgram(path string) bool {
	t.path.Store(&path)
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && (sys.OnWindows || info.Mode()&0o111 != 0)
}

// interpreterOf reads as much of a program as Linux does, and returns what its #! line names, or "".
func interpreterOf(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256)
	length, _ := file.Read(head)
	line, _, _ := bytes.Cut(head[:length], []byte("\n"))
	line, isScript := bytes.CutPrefix(line, []byte("#!"))
	words := bytes.Fields(line)
	if !isScript || len(words) == 0 {
		return ""
	}
	return string(words[0])
}
