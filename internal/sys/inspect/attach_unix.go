//go:build unix

package inspect

import (
	"errors"
	"os"
)

// checkAwake fails for a process that has ended, or is stopped and so would act on a signal only at some later time.
func checkAwake(p *Process) error {
	now, found := Get(p.PID)
	switch {
	case !found || !now.Same(p) || now.State == Zombie:
		return os.ErrProcessDone
	case now.State == Stopped || now.State == 't':
		return errors.New("the process is stopped")
	}
	return nil
}
