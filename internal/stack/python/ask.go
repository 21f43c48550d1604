package python

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// IsInterpreter goes by the program's name, which macOS spells with a capital.
func IsInterpreter(target stack.Target) bool {
	return strings.HasPrefix(strings.ToLower(stack.ProgramName(target)), "python")
}

// MayInterrupt returns nil for a Python that TERM would end on the spot, and that takes INT. Its descendants count
// too, since subprocess.run kills its child soon after an interrupt.
func MayInterrupt(target stack.Target, descendants []inspect.Process) error {
	p := target.Process()
	// A worker of multiprocessing is mostly idle, so its parent is asked.
	isWorker := p.Forked || slices.ContainsFunc(p.Arguments, func(word string) bool {
		return strings.HasPrefix(word, "from multiprocessing.")
	})
	if !IsInterpreter(target) || isWorker {
		return stack.ErrOtherRuntime
	}
	status, err := inspect.ReadStatus(p)
	switch {
	case err != nil:
		return err
	case (status.Caught | status.Ignored | status.Blocked).Has(sys.Terminate),
		slices.ContainsFunc(descendants, mayCatchTERM):
		return stack.ErrHandlesTERM
	case !status.Caught.Has(sys.Interrupt):
		return errors.New("it does not take INT")
	}
	return nil
}

func mayCatchTERM(p inspect.Process) bool {
	status, err := inspect.ReadStatus(&p)
	return err != nil && !errors.Is(err, os.ErrProcessDone) || status.Caught.Has(sys.Terminate)
}
