package jobstore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// lockDir keeps others from changing or removing a record until the lock is closed. It gives up
// after two seconds, since the holder may have been stopped.
func lockDir(dir string) (*ipc.Lock, error) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		lock, err := ipc.OpenLock(dir)
		if err != nil {
			return nil, err
		}
		err = lock.Try()
		if err == nil {
			return lock, nil
		}
		lock.Close()
		if !errors.Is(err, ipc.ErrLocked) {
			return nil, err
		}
	}
	return nil, errors.New("another timebox holds " + dir)
}

// Remove forgets a record that is finished, lost or damaged.
func (s *Store) Remove(id string) error {
	return s.explainMissing(id, s.removeIf(id, func(*Record) bool { return true }))
}

// removeIf passes wanted the record, or nil if it is damaged.
func (s *Store) removeIf(id string, wanted func(*Record) bool) error {
	if err := CheckID(id); err != nil {
		return err
	}
	dir := filepath.Join(s.dir, id)
	lock, err := lockDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return notFound(id)
	} else if err != nil {
		return err
	}
	defer lock.Close()
	record, err := s.Get(id)
	switch {
	case errors.Is(err, errNewer):
		return err
	case err == nil && record.Live:
		return report.Problemf(envelope.JobExists, "job %q is still running, in %s", id, record.Dir).
			Suggest("Use it, or end it first with `timebox proc stop " + id + "`.")
	case err != nil && isLocked(dir):
		return report.Problemf(envelope.JobExists, "job %q is still running", id)
	case !wanted(record):
		return nil
	}
	if record != nil {
		if err := s.keepInReach(record); err != nil {
			return err
		}
	}
	return removeDir(dir)
}

// removeDir renames first, so that nobody sees a record lose its files one by one.
func removeDir(dir string) error {
	aside := filepath.Join(filepath.Dir(dir), fmt.Sprintf(".old-%016x", rand.Uint64()))
	if err := ipc.Rename(dir, aside); err != nil {
		return err
	}
	return os.RemoveAll(aside)
}
