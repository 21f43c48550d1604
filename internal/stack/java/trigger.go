package java

import (
	"os"
	"strconv"
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// trigger is the file that makes a JVM take QUIT as a request to listen. Its folder is held open,
// since the path through the process ends with the process.
type trigger struct {
	folder *os.Root
	name   string
}

// createTrigger fails with fs.ErrExist if there is a recent one.
func createTrigger(status inspect.Status) (*trigger, error) {
	const stale = time.Minute
	folder, err := os.OpenRoot(status.Temporary)
	if err != nil {
		return nil, err
	}
	t := &trigger{folder: folder, name: ".attach_pid" + strconv.Itoa(status.InnerPID)}
	old, err := folder.Lstat(t.name)
	if err == nil && time.Since(old.ModTime()) > stale {
		_ = folder.Remove(t.name)
	}
	file, err := folder.OpenFile(t.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		t.abandon()
		return nil, err
	}
	defer file.Close()
	// Java 8 heeds only a file of its own user.
	if status.User != os.Geteuid() {
		err = file.Chown(status.User, -1)
	}
	if err != nil {
		t.remove()
		return nil, err
	}
	return t, nil
}

func (t *trigger) remove() {
	_ = t.folder.Remove(t.name)
	t.abandon()
}

func (t *trigger) abandon() { _ = t.folder.Close() }
