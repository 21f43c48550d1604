//go:build darwin || standin

package proc

import (
	"github.com/timebox/timebox/internal/sys/xnu"
	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// The kinds of id for waitid, and the codes of its news.
const (
	anyChild, byPID, byGroup                     = abi.P_ALL, abi.P_PID, abi.P_PGID
	codeExited, codeKilled, codeDumped, codeStop = abi.CLD_EXITED, abi.CLD_KILLED, abi.CLD_DUMPED, abi.CLD_STOPPED
)

func waitid(idType, id, options int) (news, error) {
	told, err := xnu.System().Waitid(idType, id, options)
	return news{pid: told.PID, code: told.Code, status: told.Status}, err
}
