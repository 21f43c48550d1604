package attempts

import (
	"slices"

	"github.com/timebox/timebox/internal/sys/ipc"
)

// inputs gives every attempt the same stdin, and the same content in the caller's other files, such as
// that of "<(...)". Its zero value changes nothing.
type inputs struct {
	// stdin is nil for a command that has none.
	stdin  *ipc.Replay
	others []*ipc.Replay
}

func (s *Series) openInputs() {
	if s.host.Stdin != ipc.NoFile && !s.spec.NonInteractive {
		s.inputs.stdin = ipc.NewReplay(s.host.Stdin)
	}
	s.inputs.others = ipc.ReplayInherited(s.host.Inherited, s.spec.Command)
}

// next prepares them for an attempt, and returns what takes the place of stdin.
func (in *inputs) next(stdin ipc.File) (ipc.File, error) {
	for _, other := range in.others {
		if _, err := other.Next(); err != nil {
			return ipc.NoFile, err
		}
	}
	if in.stdin == nil {
		return stdin, nil
	}
	return in.stdin.Next()
}

func (in *inputs) all() []*ipc.Replay {
	if in.stdin == nil {
		return in.others
	}
	return append([]*ipc.Replay{in.stdin}, in.others...)
}

func (in *inputs) repeatable() bool {
	return !slices.ContainsFunc(in.all(), func(r *ipc.Replay) bool { return !r.Repeatable() })
}

func (in *inputs) close() {
	for _, r := range in.all() {
		r.Close()
	}
}
