package console

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// isStream reports whether path is a device, pipe or inherited descriptor, which must be written
// to rather than replaced.
func isStream(path string) bool {
	if ipc.NamesOpenFile(path) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// CheckFile says why an envelope could not be written to path, so that the command is not run in vain.
func CheckFile(path string) error {
	if sys.OnWindows && ipc.NamesOpenFile(path) {
		return nil // A named pipe's server would take any look at it for its client.
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder")
	}
	if isStream(path) {
		return ipc.CheckWritable(path)
	}
	return ipc.CheckWritable(filepath.Dir(path) + "/.")
}

func writeFile(path string, content []byte) error {
	if isStream(path) {
		file, err := ipc.OpenStream(path)
		if err != nil {
			return err
		}
		_ = file.SetWriteDeadline(time.Now().Add(time.Second))
		_, err = file.Write(content)
		return errors.Join(err, file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".timebox-%016x", rand.Uint64()))
	err := os.WriteFile(temporary, content, mode)
	if err == nil {
		err = ipc.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
