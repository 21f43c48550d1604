//go:build darwin || standin

package inspect

import (
	"cmp"
	"errors"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/sys/xnu"
)

// ReadStatus reads one of the user's own processes afresh. It fails if that has ended or is stopped.
func ReadStatus(p *Process) (Status, error) {
	found, err := xnu.System().Process(p.PID)
	status := Status{
		InnerPID: p.PID, User: os.Geteuid(), Caught: Signals(found.Caught), Ignored: Signals(found.Ignored),
		Temporary: temporaryFolder(), Started: time.UnixMicro(int64(found.Start)),
	}
	return status, cmp.Or(checkAwake(p), err)
}

// OpenExterior fails if the process is gone or is another user's.
func OpenExterior(p *Process) (*Exterior, error) {
	executable, noProgram := xnu.System().Executable(p.PID)
	dir, noDir := xnu.System().Dir(p.PID)
	if err := cmp.Or(noProgram, noDir, checkAwake(p)); err != nil {
		return nil, err
	}
	return &Exterior{process: p, executable: executable, dir: dir}, nil
}

// MayHoldSuspend is true, since the masks of threads are hidden.
func MayHoldSuspend(*Process) bool { return true }

// InitialVariable is the value that a variable had in a process's environment when that started, or "" if that is
// hidden.
func InitialVariable(pid int, name string) string {
	environment, _ := xnu.System().Environment(pid)
	for _, entry := range environment {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// ListeningAddresses is not supported by this back end.
func ListeningAddresses(int) ([]netip.AddrPort, error) { return nil, errors.ErrUnsupported }
