//go:build linux && standin

package standin

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// profile is what a sandbox refuses.
type profile struct {
	kernProcAll, procArgs bool
	// listPIDs has no target, and open source does not show whether a rule for targets in the same
	// sandbox lets it through. Here it does not.
	listPIDs bool
	// outsiders is proc_info about a process that was there before this call of timebox.
	outsiders bool
	// procInfo, kqueue and kernProc are all of each.
	procInfo, kqueue, kernProc bool
}

var sandbox = sync.OnceValue(func() profile { return profileNamed(os.Getenv("TIMEBOX_STANDIN")) })

// profileNamed knows three agents' sandboxes, and two that are tighter than any known one.
func profileNamed(name string) profile {
	switch name {
	case "codex":
		return profile{kernProcAll: true, procArgs: true, listPIDs: true, outsiders: true}
	case "claude":
		return profile{procArgs: true, listPIDs: true, outsiders: true}
	case "gemini":
		return profile{kernProcAll: true, procArgs: true}
	case "no-proc-info":
		return profile{kernProcAll: true, procArgs: true, procInfo: true}
	case "sealed":
		return profile{procArgs: true, procInfo: true, kqueue: true, kernProc: true}
	case "":
		return profile{}
	default:
		panic("TIMEBOX_STANDIN names no sandbox: " + name)
	}
}

func (p profile) checkSysctl(name []int32) error {
	isProc := name[1] == abi.KERN_PROC
	if !isProc && p.procArgs || isProc && (p.kernProc || p.kernProcAll && name[2] == abi.KERN_PROC_ALL) {
		return unix.EPERM
	}
	return nil
}

func (p profile) checkProcInfo(call, pid int) error {
	isList := call == abi.PROC_INFO_CALL_LISTPIDS
	if p.procInfo || isList && p.listPIDs || !isList && p.outsiders && isOutsider(pid) {
		return unix.EPERM
	}
	return nil
}

func isOutsider(pid int) bool {
	s, err := stat(pid)
	return err == nil && s.Starttime < callBegan()
}

var callBegan = sync.OnceValue(func() uint64 {
	self, _ := stat(os.Getpid())
	return self.Starttime
})
