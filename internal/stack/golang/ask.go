package golang

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// IsTestProgram goes by the name that the go command gives one.
func IsTestProgram(target stack.Target) bool {
	return strings.HasSuffix(stack.ProgramName(target), ".test")
}

// MayQuit returns nil for a test program on which QUIT has the effect of TERM, but for printing its goroutines first.
func MayQuit(ctx context.Context, target stack.Target) error {
	p := target.Process()
	if !IsTestProgram(target) {
		return stack.ErrOtherRuntime
	}
	image, err := target.Open(target.Executable())
	if err != nil {
		return stack.ErrOtherRuntime
	}
	defer image.Close()
	linked, err := findFunctions(ctx, image, runsTests, notifies, wakesByPipe, wakesByThread)
	if err != nil {
		return err
	}
	status, err := inspect.ReadStatus(p)
	switch {
	case !linked[runsTests]:
		return stack.ErrOtherRuntime
	case err != nil:
		return err
	case !status.Caught.Has(sys.Quit) || !status.Caught.Has(sys.Terminate):
		return errors.New("it is not ready for QUIT")
	case mayHaveCalledNotify(p, linked):
		return stack.ErrHandlesTERM
	case cmp.Or(inspect.InitialVariable(p.PID, "GOTRACEBACK"), os.Getenv("GOTRACEBACK")) == "crash":
		return errors.New("QUIT would dump its core under GOTRACEBACK=crash")
	}
	return nil
}

const (
	runsTests, notifies        = "testing.tRunner", "os/signal.Notify"
	wakesByPipe, wakesByThread = "runtime.sigNoteSetup", "runtime.ensureSigM"
)

// mayHaveCalledNotify goes by traces, since the runtime catches TERM whatever the program does. The linker drops Notify
// where nothing could call it, but not from a program that looks up methods by name, as any with testify does.
// The first call also leaves a mark for good: on macOS a pipe, and elsewhere a thread that blocks every signal which is
// not wanted. A runtime without the function that makes the mark may leave none.
func mayHaveCalledNotify(p *inspect.Process, linked map[string]bool) bool {
	switch {
	case !linked[notifies]:
		return false
	case linked[wakesByPipe]:
		isOwnPipe := func(file inspect.File) bool { return file.Kind == inspect.FilePipe && p.HasBothEnds(&file) }
		return p.FilesHidden || slices.ContainsFunc(p.Files, isOwnPipe)
	case linked[wakesByThread]:
		return inspect.MayHoldSuspend(p)
	}
	return true
}

// findFunctions looks for entries of the table of names, which a stripped program has too, in any format and version.
func findFunctions(ctx context.Context, program io.ReaderAt, names ...string) (map[string]bool, error) {
	const step, overlap = 256 << 10, 64
	found, buffer := map[string]bool{}, make([]byte, step+overlap)
	for at := int64(0); ctx.Err() == nil; at += step {
		n, err := program.ReadAt(buffer, at)
		for _, name := range names {
			found[name] = found[name] || bytes.Contains(buffer[:n], []byte(name+"\x00"))
		}
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// IsGoCommand reports whether a process may be "go test", which holds back or rewrites what its tests print.
func IsGoCommand(p *inspect.Process) bool { return p.Name == "go" }

// NextIsLinked reports whether the go command has a test program ready beside those that it runs. It would start
// that as soon as one of them ends, where any other takes a run of the linker first.
func NextIsLinked(running []stack.Target) bool {
	work := path.Dir(path.Dir(running[0].Executable()))
	folders, err := os.ReadDir(work)
	return err != nil || slices.ContainsFunc(folders, func(folder os.DirEntry) bool {
		dir := path.Join(work, folder.Name())
		programs, _ := filepath.Glob(dir + "/*.test")
		return len(programs) > 0 &&
			!slices.ContainsFunc(running, func(t stack.Target) bool { return path.Dir(t.Executable()) == dir })
	})
}
