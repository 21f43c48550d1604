package proc

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var getConsoleProcessList = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetConsoleProcessList")

// onConsole lists the processes that share this one's console. It is empty if there is none.
func onConsole() []uint32 {
	for budget := uintptr(64); ; {
		pids := make([]uint32, budget)
		count, _, _ := getConsoleProcessList.Call(uintptr(unsafe.Pointer(&pids[0])), budget)
		if count <= budget {
			return pids[:count]
		}
		budget = 2 * count
	}
}

// consoleFlags has a child share this process's console. Without one, the child would open a window for its own.
func consoleFlags() uint32 {
	if len(onConsole()) == 0 {
		return windows.CREATE_NO_WINDOW
	}
	return 0
}

// Terminal stands for the job control that a console does not have: all its processes can use it at
// any time, and none can be suspended from it. So there is only the nil Terminal, whose methods do nothing.
type Terminal struct{}

// Suspender never fires.
type Suspender chan struct{}

//revive:disable:exported The methods are those of the Terminal of Unix.

func OpenTerminal(int) *Terminal           { return nil }
func (*Terminal) ResetINT(*Command)        {}
func (*Terminal) Prepare(*Command)         {}
func (*Terminal) Started(*Tree)            {}
func (*Terminal) CallerInForeground() bool { return true }
func (*Terminal) HeldByCommand() bool      { return false }
func (*Terminal) InLineMode() bool         { return true }
func (*Terminal) CommandChanged()          {}
func (*Terminal) Poll()                    {}
func (*Terminal) Suspend()                 {}
func (*Terminal) Resume()                  {}
func (*Terminal) Release(bool)             {}
func (*Terminal) Reclaim()                 {}
func (*Terminal) Close()                   {}
func (*Terminal) CatchSuspend() Suspender  { return nil }
func (Suspender) Suspend()                 {}
