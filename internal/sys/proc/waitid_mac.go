//go:build darwin || standin

package proc

import "github.com/timebox/timebox/internal/sys/xnu"

func waitid(idType, id, options int) (news, error) {
	told, err := xnu.System().Waitid(idType, id, options)
	return news{pid: told.PID, code: told.Code, status: told.Status}, err
}
