package inspect

import (
	"errors"
	"slices"

	"golang.org/x/sys/windows"
)

// IsPartOfSystem reports whether p is one that not even an administrator's call should end: the kernel, or
// a process of one of the accounts that services run under.
func IsPartOfSystem(p Process) bool {
	const kernel = 4
	if p.PID <= kernel {
		return true
	}
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(p.PID))
	if err != nil {
		return false // It is gone, or cannot be ended either.
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var token windows.Token
	err = windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token)
	if err != nil {
		return errors.Is(err, windows.ERROR_ACCESS_DENIED)
	}
	defer token.Close()
	theirs, theirError := token.GetTokenUser()
	ours, ourError := windows.GetCurrentProcessToken().GetTokenUser()
	if theirError != nil || ourError != nil {
		return true
	}
	// A build agent may itself run as a service, and its servers with it.
	account := theirs.User.Sid
	return !account.Equals(ours.User.Sid) && slices.ContainsFunc([]windows.WELL_KNOWN_SID_TYPE{
		windows.WinLocalSystemSid, windows.WinLocalServiceSid, windows.WinNetworkServiceSid,
	}, account.IsWellKnown)
}
