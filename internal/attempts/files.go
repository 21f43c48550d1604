package attempts

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/text"
)

// files is the gate that opens once the command's folder and program answer.
type files struct {
	command proc.Command
	latest  atomic.Pointer[proc.Touch]
}

// stuck returns the file that the latest touch still waits for, if there is one.
func (f *files) stuck() (path string, stuck bool) {
	touch := f.latest.Load()
	if touch == nil {
		return "", false
	}
	return touch.Stuck()
}

// answerPromptly asks anew, unless an earlier touch is still stuck.
func (f *files) answerPromptly() bool {
	_, stuck := f.stuck()
	if !stuck {
		f.latest.Store(f.command.Touch())
		_, stuck = f.stuck()
	}
	return !stuck
}

func (f *files) await(ctx context.Context) error {
	if f.answerPromptly() {
		return nil
	}
	select {
	case <-f.latest.Load().Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *files) wait() wait {
	w := wait{"about to start", envelope.Diagnosis{Kind: envelope.KindDisk}}
	path, stuck := f.stuck()
	if stuck {
		w.doing = fmt.Sprintf("waiting for the file system to open %q", text.ClipName(path, 200))
	}
	return w
}

func (f *files) problem(limit envelope.Code, length time.Duration) *envelope.Error {
	return f.wait().outlasted(limit, length, "Check for a slow or failing disk, or an unreachable network mount.")
}
