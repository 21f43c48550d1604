package inspect

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func peerOf(socket int) (pid int, err error) {
	return unix.GetsockoptInt(socket, unix.SOL_LOCAL, unix.LOCAL_PEERPID)
}

// temporaryFolder is the one that the system keeps for this user, whatever TMPDIR says.
func temporaryFolder() string {
	folders, _ := filepath.Glob("/var/folders/*/*/T")
	for _, folder := range folders {
		var file unix.Stat_t
		if unix.Stat(folder, &file) == nil && int(file.Uid) == os.Geteuid() {
			return folder
		}
	}
	return "/tmp"
}
