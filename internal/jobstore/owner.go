package jobstore

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

const (
	// spareSize is set aside at the start, so that a result can be written on a full disk.
	spareSize = 32 << 10
	// MaxBudget bounds the head and the tail of each stream in a stored result. More comes from the logs.
	MaxBudget = 256 << 10
	// maxResult keeps a record within its share of the disk even with a large --select value.
	maxResult = 4 << 20
	// TooLarge is why a JSON value is left out of a record.
	TooLarge = "it is too large to store"
)

// Naming says how a new record gets its id.
type Naming struct {
	// ID is the caller's choice, if there is one.
	ID string
	// Name is the base of a generated id. With Bare it is first tried without a suffix.
	Name string
	Bare bool
}

// Owner is a supervisor's hold on its record.
type Owner struct {
	Log *Log

	mu     sync.Mutex
	record Record
	lock   *ipc.Lock
}

// Create makes a record and holds it. The record is built aside and renamed into place, so that
// nobody sees half of one and only one of two racing starts wins.
func (s *Store) Create(naming Naming, info Info) (*Owner, error) {
	info.Version, info.Run = formatVersion, fmt.Sprintf("%016x", rand.Uint64())[:runLength]
	o := &Owner{record: Record{Info: info, Live: true, Path: filepath.Join(s.dir, ".new-"+info.Run)}}
	err := o.build()
	if err == nil {
		err = s.place(o, naming)
	}
	if err != nil {
		o.lock.Close()
		_ = os.RemoveAll(o.record.Path)
		if _, known := errors.AsType[*report.Problem](err); !known {
			err = report.Problemf(envelope.Internal, "cannot make a record in %s: %v", s.dir, err)
		}
		return nil, err
	}
	o.Log = newLog(o.record.Path, info.Foreground)
	return o, nil
}

func (o *Owner) build() (err error) {
	r := &o.record
	if err := os.Mkdir(r.Path, dirMode); err != nil {
		return err
	}
	o.lock, err = ipc.CreateLockIn(r.Path, lockFile)
	if err != nil {
		return err
	}
	if !r.Foreground {
		if err := ipc.MakeMailbox(r.path(controlFile)); err != nil {
			return err
		}
	}
	return cmp.Or(r.writeInfo(), os.WriteFile(r.path(readsFile), []byte("{}\n"), fileMode),
		os.WriteFile(r.path(spareFile), make([]byte, spareSize), fileMode))
}

func (s *Store) place(o *Owner, naming Naming) error {
	if naming.ID != "" {
		return s.claim(o, naming.ID)
	}
	if naming.Bare && CheckID(naming.Name) == nil {
		old, err := s.Get(naming.Name)
		if isNotFound(err) || err == nil && old.Dir == o.record.Dir {
			err = s.claim(o, naming.Name)
			if err == nil {
				return nil
			}
		}
	}
	base := strings.TrimLeftFunc(strings.Map(func(r rune) rune {
		if isIDRune(r) {
			return r
		}
		return '-'
	}, naming.Name), func(r rune) bool { return !isAlphanumeric(r) })
	base = base[:min(len(base), 32)]
	if CheckID(base+"-0") != nil {
		base = "job"
	}
	for {
		err := s.rename(o, fmt.Sprintf("%s-%06x", base, rand.Uint32()>>8))
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}

// claim takes an id, replacing a finished record that has it.
func (s *Store) claim(o *Owner, id string) (err error) {
	for range 100 {
		err = s.rename(o, id)
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		if err := s.Remove(id); err != nil && !isNotFound(err) {
			return err
		}
	}
	return err
}

func (s *Store) rename(o *Owner, id string) error {
	target := filepath.Join(s.dir, id)
	if err := ipc.Rename(o.record.Path, target); err != nil {
		return err
	}
	o.record.ID, o.record.Path = id, target
	return nil
}

// Record returns the record as its owner knows it.
func (o *Owner) Record() Record {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.record
}

// Update changes the state and, if pid is not 0, the pid. Stopping is never undone.
func (o *Owner) Update(state envelope.State, pid int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.record.Live && o.record.State != envelope.StateStopping {
		o.record.State, o.record.PID = state, cmp.Or(pid, o.record.PID)
		_ = o.record.writeInfo() // At worst the state stays as it was, and the job goes on.
	}
}

func (r *Record) writeInfo() error {
	content, err := json.Marshal(r.Info)
	if err != nil {
		return err
	}
	temporary := r.path(infoFile + ".new")
	if err := writeFile(temporary, append(content, '\n')); err != nil {
		return writeFile(r.path(infoFile), append(content, '\n'))
	}
	return ipc.Rename(temporary, r.path(infoFile))
}

// MarkAsForeground makes a finished job's record that of a foreground run.
func (r *Record) MarkAsForeground() error {
	lock, err := lockDir(r.Path)
	if err != nil {
		return err
	}
	defer lock.Close()
	fresh, err := r.Reload()
	if err != nil || fresh.Live {
		return err
	}
	fresh.Foreground = true
	return fresh.writeInfo()
}

// FinalState is that of a job with this result.
func FinalState(result report.Report) envelope.State {
	if failure := result.Envelope.Error; failure == nil || failure.Code == envelope.Cancelled {
		return envelope.StateStopped
	}
	return envelope.StateFailed
}

// Finish stores the result and lets go of the record.
func (o *Owner) Finish(result report.Report) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.lock.Close()
	o.record.Live = false
	lost, cause := o.Log.Close()
	if lost > 0 {
		result.Warn(envelope.WarnOutputLost, fmt.Sprintf("%d bytes of output could not be saved: %v", lost, cause),
			&envelope.WarningContext{OmittedBytes: lost})
	}
	ending := Ending{State: FinalState(result), EndedAt: time.Now(), Exit: *result.Envelope.Data.Exit}
	ending.Size, _ = usage(o.record.Path)
	if err := o.writeEnd(ending, result.Trim(MaxBudget, maxResult, TooLarge)); err == nil {
		return nil
	}
	return o.writeEnd(ending, result.Trim(spareSize/16, spareSize/16, TooLarge))
}

// writeEnd overwrites the spare file, whose blocks are already ours, and renames it into place.
func (o *Owner) writeEnd(ending Ending, result report.Report) error {
	second, err := json.Marshal(storeReport(result))
	if err != nil {
		return err
	}
	ending.Size += int64(len(second)) - spareSize
	first, err := json.Marshal(ending)
	if err != nil {
		return err
	}
	if err := writeFile(o.record.path(spareFile), fmt.Appendf(nil, "%s\n%s\n", first, second)); err != nil {
		return err
	}
	return ipc.Rename(o.record.path(spareFile), o.record.path(endFile))
}

// Discard removes the record of a run that is not worth keeping.
func (o *Owner) Discard() {
	_, _ = o.Log.Close()
	_ = removeDir(o.record.Path)
	o.lock.Close()
}
