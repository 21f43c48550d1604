// Package jobstore keeps the records of jobs and saved runs. docs/internals/records.md describes the format.
//
// There is no daemon and no global lock. A record's supervisor holds a lock on it for as long as the
// job lives, which is both the test of liveness and the way to wait.
package jobstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
)

// Store is the folder that holds one user's records.
type Store struct {
	dir string
	// outside are the stores that would have come first, had they not been read-only.
	outside []*Store
}

// Open finds or makes the store. A folder named by TIMEBOX_STATE_DIR must work; the others are tried in turn.
func Open() (*Store, error) {
	if dir := os.Getenv("TIMEBOX_STATE_DIR"); dir != "" {
		return openAt(dir, os.Stat)
	}
	if sys.OnWindows {
		data, err := ipc.LocalData()
		if err != nil {
			return nil, unusable("the local application data", err)
		}
		return openAt(filepath.Join(data, "timebox"), os.Stat)
	}
	var candidates []string
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		candidates = append(candidates, filepath.Join(state, "timebox"))
	}
	// Under sudo, HOME may be another user's, who could not remove what root made there.
	if home := os.Getenv("HOME"); home != "" && checkOwner(home, os.Stat) == nil {
		candidates = append(candidates, filepath.Join(home, ".local", "state", "timebox"))
	}
	var outside []*Store
	for _, dir := range candidates {
		store, err := openAt(dir, os.Stat)
		if err == nil {
			store.outside = outside
			return store, nil
		}
		if errors.Is(err, ErrReadOnly) {
			outside = append(outside, &Store{dir: filepath.Join(dir, "jobs")})
		}
	}
	// Anyone can plant a link in the temp directory, so none is followed there.
	store, err := openAt(filepath.Join(os.TempDir(), "timebox-"+strconv.Itoa(os.Geteuid())), os.Lstat)
	if err == nil {
		store.outside = outside
	}
	return store, err
}

func openAt(dir string, stat func(string) (fs.FileInfo, error)) (*Store, error) {
	records, err := filepath.Abs(filepath.Join(dir, "jobs"))
	for _, step := range []func() error{
		func() error { return ipc.MakePrivateFolder(dir) },
		func() error { return checkOwner(dir, stat) },
		func() error { return ipc.MakePrivateFolder(records) },
		func() error { return checkOwner(records, os.Lstat) },
		func() error { return ipc.CheckWritable(records) },
	} {
		if err == nil {
			err = step()
		}
	}
	if err != nil {
		return nil, unusable(dir, err)
	}
	return &Store{dir: records}, nil
}

func unusable(place string, err error) error {
	if ipc.IsReadOnly(err) {
		return errors.Join(readOnly(place), ErrReadOnly)
	}
	return report.Problemf(envelope.Internal, "cannot keep records in %s: %v", place, err).
		Suggest("Set TIMEBOX_STATE_DIR to a folder of your own.")
}

// LocksDir makes and returns the folder for the files at which calls take turns.
func (s *Store) LocksDir() (string, error) {
	dir := filepath.Join(filepath.Dir(s.dir), "locks")
	return dir, ipc.MakePrivateFolder(dir)
}

func checkOwner(dir string, stat func(string) (fs.FileInfo, error)) error {
	info, err := stat(dir)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return errors.New("it is a symbolic link")
	}
	return ipc.CheckOwnerAt(dir, info)
}

const maxID = 64

func isAlphanumeric(r rune) bool {
	return r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z'
}

func isIDRune(r rune) bool { return isAlphanumeric(r) || r == '.' || r == '_' || r == '-' }

// CheckID returns a Problem unless id is a valid job id, and so also a safe file name.
func CheckID(id string) error {
	if id == "" || len(id) > maxID || !isAlphanumeric(rune(id[0])) || strings.TrimFunc(id, isIDRune) != "" {
		return report.Invalid("bad id %q: it must be 1 to 64 letters, digits, '.', '_' or '-', and start with a letter or digit", id)
	}
	if sys.OnWindows && (!filepath.IsLocal(id) || strings.HasSuffix(id, ".")) {
		return report.Invalid("bad id %q: on Windows it cannot end with '.', or be the name of a device such as nul or aux", id)
	}
	return nil
}

// Get reads one record.
func (s *Store) Get(id string) (*Record, error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	record, err := load(s.recordDir(id), id)
	return record, s.explainMissing(id, err)
}

func (s *Store) recordDir(id string) string { return filepath.Join(s.dir, id) }

// List reads all records, the live ones first and then the newest. problems are for those it cannot read.
func (s *Store) List() (records []*Record, problems []error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, []error{err}
	}
	for _, entry := range entries {
		if CheckID(entry.Name()) != nil {
			continue
		}
		record, err := load(s.recordDir(entry.Name()), entry.Name())
		if err == nil {
			records = append(records, record)
		} else if !isNotFound(err) {
			problems = append(problems, err)
		}
	}
	slices.SortStableFunc(records, func(a, b *Record) int {
		switch {
		case a.Live && !b.Live:
			return -1
		case b.Live && !a.Live:
			return 1
		}
		return b.StartedAt.Compare(a.StartedAt)
	})
	return records, problems
}

func notFound(id string) error {
	return report.Problemf(envelope.JobNotFound, "there is no job %q", id).
		Suggest("`timebox proc list --all` shows the known ids.")
}

func isNotFound(err error) bool {
	problem, ok := errors.AsType[*report.Problem](err)
	return ok && problem.Code == envelope.JobNotFound
}
