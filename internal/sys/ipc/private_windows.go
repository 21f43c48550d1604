package ipc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func ownUser() (*windows.SID, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return user.User.Sid, nil
}

// userOnly gives a new object to this user and the system, whatever its parent allows. inheritance is
// the flags of its entries, in the Security Descriptor Definition Language.
func userOnly(inheritance string) (*windows.SecurityAttributes, error) {
	user, err := ownUser()
	if err != nil {
		return nil, err
	}
	definition := "O:" + user.String() + "D:P"
	for _, trustee := range append([]string{user.String(), "SY"}, restrictedLogon()...) {
		definition += "(A;" + inheritance + ";FA;;;" + trustee + ")"
	}
	descriptor, err := windows.SecurityDescriptorFromString(definition)
	return &windows.SecurityAttributes{
		Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: descriptor,
	}, err
}

// restrictedLogon returns this logon session if a sandbox has restricted the token. An object must then
// also admit one of the restricting identities, and that one is the user's alone.
func restrictedLogon() (sessions []string) {
	token := windows.GetCurrentProcessToken()
	restricted, _ := token.IsRestricted()
	groups, err := token.GetTokenGroups()
	if !restricted || err != nil {
		return nil
	}
	for _, group := range groups.AllGroups() {
		if group.Attributes&windows.SE_GROUP_LOGON_ID == windows.SE_GROUP_LOGON_ID {
			sessions = append(sessions, group.Sid.String())
		}
	}
	return sessions
}

// MakePrivateFolder is os.MkdirAll for a folder that, if it is new, no other user can read or change.
func MakePrivateFolder(path string) error {
	only, err := userOnly("OICI")
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	err = os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o700)
	if err != nil {
		return err
	}
	err = windows.CreateDirectory(name, only)
	info, statErr := os.Stat(path)
	if statErr == nil && info.IsDir() {
		return nil
	}
	return &fs.PathError{Op: "mkdir", Path: path, Err: cmp.Or(err, statErr)}
}

// CheckOwnerAt fails for a file that belongs to another user. What an elevated process makes belongs
// to the administrators, who can take any file anyway.
func CheckOwnerAt(path string, _ fs.FileInfo) error {
	user, err := ownUser()
	if err != nil {
		return err
	}
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := descriptor.Owner()
	switch {
	case err != nil || owner == nil:
		return errors.New("it has no owner")
	case owner.Equals(user), owner.IsWellKnown(windows.WinBuiltinAdministratorsSid),
		owner.IsWellKnown(windows.WinLocalSystemSid):
		return nil
	}
	return fmt.Errorf("it belongs to another user (%s)", owner)
}

// LocalData returns the folder for the user's local application data. An MCP client may not pass its variable on.
func LocalData() (string, error) {
	if dir := os.Getenv("LOCALAPPDATA"); filepath.IsAbs(dir) {
		return dir, nil
	}
	return windows.KnownFolderPath(windows.FOLDERID_LocalAppData, 0)
}
