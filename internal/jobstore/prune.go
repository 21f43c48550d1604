package jobstore

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	maxAge       = 7 * 24 * time.Hour
	maxStoreSize = 512 << 20
)

// Tidy removes finished records that are too old, and then the oldest while all take too much room.
// It returns the rest as List does.
func (s *Store) Tidy() (records []*Record, problems []error) {
	s.expire()
	records, problems = s.List()
	return s.shrink(records), problems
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
	ends := make(map[*Record]time.Time, len(finished))
	for _, r := range finished {
		ends[r] = endTime(r.Path)
	}
	slices.SortFunc(finished, func(a, b *Record) int { return ends[b].Compare(ends[a]) })
	gone, total := make(map[*Record]bool), int64(0)
	for _, r := range finished {
		size, _ := usage(r.Path)
		total += size
		if total > maxStoreSize {
			gone[r] = s.removeIf(r.ID, func(now *Record) bool { return now != nil && now.Run == r.Run }) == nil
		}
	}
	return slices.DeleteFunc(records, func(r *Record) bool { return gone[r] })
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
