package jobstore

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/sys/ipc"
)

const (
	maxAge       = 7 * 24 * time.Hour
	maxStoreSize = 512 << 20
	// recentSize is how much is spared of the newest logs, and of the newest read jobs, whose
	// markers may yet be followed.
	recentSize = 64 << 20
)

// Tidy removes finished records that are too old, and then the least wanted while all take too much room.
// It returns the rest as List does.
func (s *Store) Tidy() (records []*Record, problems []error) {
	tally, err := ipc.OpenRegular(s.tallyPath(), os.O_WRONLY|os.O_CREATE, fileMode)
	if err == nil {
		_, _ = tally.Seek(0, io.SeekEnd)
		_, _ = tally.WriteString(".") // On a full disk there is no count, and pruning goes on.
		_ = tally.Close()
		defer os.Remove(s.tallyPath())
	}
	s.expire()
	records, problems = s.List()
	return s.shrink(records), problems
}

// tallyPath is a file with a byte for each time that Tidy has begun since it last finished.
func (s *Store) tallyPath() string { return filepath.Join(filepath.Dir(s.dir), "pruning") }

// Overdue reports whether Tidy keeps being cut short, as in a sandbox that ends every process with the
// call. Only a call that waits for it then gets it done.
func (s *Store) Overdue() bool {
	const tries = 3
	tally, err := os.Stat(s.tallyPath())
	return err == nil && tally.Size() >= tries
}

// TidyAside runs Tidy on a goroutine of its own, and closes the channel at its end.
func (s *Store) TidyAside() <-chan struct{} {
	tidied := make(chan struct{})
	go func() {
		defer close(tidied)
		s.Tidy()
	}()
	return tidied
}

// expire removes as it goes, and reads no record that it keeps, so that a call which is cut short
// still gets somewhere. It also clears away what a crash left of a record that was being made or removed.
func (s *Store) expire() {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		name, dir := entry.Name(), filepath.Join(s.dir, entry.Name())
		age := time.Since(endTime(dir))
		switch {
		case (strings.HasPrefix(name, ".new-") || strings.HasPrefix(name, ".old-")) && age > time.Hour:
			_ = os.RemoveAll(dir)
		case CheckID(name) == nil && age > maxAge:
			_ = s.removeIf(name, func(*Record) bool { return time.Since(endTime(dir)) > maxAge })
		}
	}
}

// endTime goes by the files, so that a record that is restored from elsewhere gets its full time.
// For a record without an end it is the last change, and for one that is gone it is now.
func endTime(dir string) time.Time {
	info, err := os.Stat(filepath.Join(dir, endFile))
	if err == nil {
		return info.ModTime()
	}
	_, changed := usage(dir)
	if !changed.IsZero() {
		return changed
	}
	info, err = os.Stat(dir)
	if err != nil {
		return time.Now()
	}
	return info.ModTime()
}

// shrink returns the records that stay.
func (s *Store) shrink(records []*Record) []*Record {
	finished := slices.DeleteFunc(slices.Clone(records), func(r *Record) bool { return r.Live })
	// The sizes that records claim spare most calls the measuring, but nothing is removed on their word.
	if claimedSize(finished) <= maxStoreSize {
		return records
	}
	gone, total := make(map[*Record]bool), int64(0)
	for _, r := range inOrderOfKeeping(finished) {
		total += r.size
		if total > maxStoreSize {
			gone[r.Record] = s.removeIf(r.ID, func(now *Record) bool { return now != nil && now.Run == r.Run }) == nil
		}
	}
	return slices.DeleteFunc(records, func(r *Record) bool { return gone[r] })
}

// measured is a finished record with what decides its fate.
type measured struct {
	*Record
	size  int64
	ended time.Time
}

// inOrderOfKeeping puts first the most recent of what callers have had, then the jobs whose result nobody has read,
// then the other jobs, and last the other foreground logs. In each, the newest leads.
func inOrderOfKeeping(finished []*Record) []measured {
	all := make([]measured, len(finished))
	for i, r := range finished {
		size, _ := usage(r.Path)
		all[i] = measured{r, size, endTime(r.Path)}
	}
	slices.SortFunc(all, func(a, b measured) int { return b.ended.Compare(a.ended) })
	var unread, read, logs []measured
	for _, r := range all {
		switch {
		case r.Foreground:
			logs = append(logs, r)
		case r.readSinceItsEnd():
			read = append(read, r)
		default:
			unread = append(unread, r)
		}
	}
	recentLogs, olderLogs := splitRecent(logs)
	recentRead, olderRead := splitRecent(read)
	return slices.Concat(recentLogs, recentRead, unread, olderRead, olderLogs)
}

// splitRecent takes records with the newest first.
func splitRecent(records []measured) (recent, older []measured) {
	total := int64(0)
	for i, r := range records {
		total += r.size
		if total > recentSize {
			return records[:i], records[i:]
		}
	}
	return records, nil
}

func (r measured) readSinceItsEnd() bool {
	marks, err := os.Stat(r.path(readsFile))
	return err == nil && marks.ModTime().After(r.ended)
}

func claimedSize(records []*Record) (total int64) {
	for _, r := range records {
		if r.Ending != nil && r.Ending.Size > 0 {
			total += min(r.Ending.Size, maxStoreSize+1)
		} else {
			size, _ := usage(r.Path)
			total += size
		}
	}
	return total
}
