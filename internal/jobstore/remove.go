package jobstore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
)

const (
	maxAge       = 7 * 24 * time.Hour
	maxStoreSize = 512 << 20
)

// lockDir keeps others from changing or removing a record until unlock is called. It gives up
// after two seconds, since the holder may have been stopped.
func lockDir(dir string) (unlock func(), err error) {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		file, err := os.Open(dir)
		if err != nil {
			return nil, err
		}
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil && stillAt(file, dir) {
			return func() { _ = file.Close() }, nil
		}
		if _ = file.Close(); err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
	}
	return nil, errors.New("another timebox holds " + dir)
}

func stillAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	current, currentErr := os.Stat(path)
	return err == nil && currentErr == nil && os.SameFile(opened, current)
}

// Remove forgets a record that is finished, lost or damaged.
func (s *Store) Remove(id string) error { return s.removeIf(id, func(*Record) bool { return true }) }

// removeIf passes wanted the record, or nil if it is damaged.
func (s *Store) removeIf(id string, wanted func(*Record) bool) error {
	if err := CheckID(id); err != nil {
		return err
	}
	dir := filepath.Join(s.dir, id)
	unlock, err := lockDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return notFound(id)
	} else if err != nil {
		return err
	}
	defer unlock()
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
	return removeDir(dir)
}

// removeDir renames first, so that nobody sees a record lose its files one by one.
func removeDir(dir string) error {
	aside := filepath.Join(filepath.Dir(dir), fmt.Sprintf(".old-%016x", rand.Uint64()))
	if err := os.Rename(dir, aside); err != nil {
		return err
	}
	return os.RemoveAll(aside)
}

// Prune removes finished records that are too old, and the oldest while all take too much room.
// It returns the ones that stay.
func (s *Store) Prune(records []*Record) []*Record {
	s.sweep()
	type aged struct {
		*Record
		end  time.Time
		size int64
	}
	var finished []aged
	for _, r := range records {
		// Age goes by the file, so that a record that is restored from elsewhere gets its full time.
		if info, err := os.Stat(r.path(endFile)); err == nil && r.Ending != nil {
			finished = append(finished, aged{r, info.ModTime(), r.Ending.Size})
		} else if !r.Live {
			size, changed := usage(r.Path)
			finished = append(finished, aged{r, changed, size})
		}
	}
	slices.SortFunc(finished, func(a, b aged) int { return b.end.Compare(a.end) })
	gone, total := make(map[*Record]bool), int64(0)
	for _, f := range finished {
		if total += f.size; total > maxStoreSize || time.Since(f.end) > maxAge {
			gone[f.Record] = s.removeIf(f.ID, func(r *Record) bool { return r != nil && r.Run == f.Run }) == nil
		}
	}
	return slices.DeleteFunc(records, func(r *Record) bool { return gone[r] })
}

// sweep clears away what a crash left of a record that was being made or removed, and
// damaged records once they are old.
func (s *Store) sweep() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || time.Since(info.ModTime()) < time.Hour {
			continue
		}
		if name := entry.Name(); strings.HasPrefix(name, ".new-") || strings.HasPrefix(name, ".old-") {
			_ = os.RemoveAll(filepath.Join(s.dir, name))
		} else if time.Since(info.ModTime()) > maxAge {
			_ = s.removeIf(name, func(r *Record) bool { return r == nil })
		}
	}
}

// Tidy prunes the whole store.
func (s *Store) Tidy() {
	records, _ := s.List()
	s.Prune(records)
}
