package survey

import (
	"errors"
	"slices"

	"github.com/timebox/timebox/internal/stack/golang"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const stdin, stdout, stderr = 0, 1, 2

// follow returns the filters through which a file leads to one of the outputs, and the index of that. It takes only
// the programs named: another could swallow the answer, or take the end of its input for a success.
func (t Tree) follow(file *inspect.File, filters ...string) (relays []inspect.Process, output int, err error) {
	const maxRelays = 8
	for file != nil && file.Path != "" && len(relays) <= maxRelays {
		if output = slices.Index(t.Outputs, file.Path); output >= 0 {
			return relays, output, nil
		}
		next := slices.IndexFunc(t.Processes, func(p inspect.Process) bool {
			in := p.File(stdin)
			return in != nil && in.Kind == inspect.FilePipe && in.Path == file.Path && slices.Contains(filters, p.Name)
		})
		if next < 0 {
			break
		}
		relays, file = append(relays, t.Processes[next]), t.Processes[next].File(stdout)
	}
	return nil, 0, errors.New("what it prints would not reach timebox whole")
}

// relayingGo returns the parent of a test program if that is a go command which has put a pipe of its own in between.
func (t Tree) relayingGo(test *inspect.Process) *inspect.Process {
	at := slices.IndexFunc(t.Processes, func(p inspect.Process) bool {
		return p.PID == test.Parent && golang.IsGoCommand(&p)
	})
	if at < 0 {
		return nil
	}
	parent := &t.Processes[at]
	ours, theirs := test.File(stderr), parent.File(stdout)
	if ours == nil || theirs == nil || ours.Kind != inspect.FilePipe || ours.Path == theirs.Path {
		return nil
	}
	return parent
}
