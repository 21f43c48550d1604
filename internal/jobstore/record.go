package jobstore

import (
	"bufio"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/capture"
	"github.com/timebox/timebox/internal/report"
)

// formatVersion is the record format that this build writes, and the newest that it reads.
const formatVersion = 1

// runLength is the number of hexadecimal digits in Info.Run.
const runLength = 12

// The files of a record, beside its logs.
const (
	infoFile    = "record.json"
	endFile     = "end.jsonl"
	spareFile   = "end.spare"
	lockFile    = "lock"
	controlFile = "control"
	readsFile   = "reads.json"
)

// Info is what is known of a job from its start.
type Info struct {
	Version int `json:"version"`
	// Run tells this run from others that had or will have the same id.
	Run     string `json:"run"`
	Command string `json:"command"`
	Dir     string `json:"dir"`
	// Foreground marks the saved output of a foreground run.
	Foreground bool `json:"foreground,omitempty"`
	// State is only meaningful while the job lives.
	State envelope.State `json:"state"`
	// PID is for display. It may have been reused, so it is never signalled.
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	TimeoutMS int64     `json:"timeout_ms"`
	Output    Shape     `json:"output"`
}

// Shape is how the job was asked to present its output.
type Shape struct {
	MaxOutput int    `json:"max_output,omitempty"`
	Grep      string `json:"grep,omitempty"`
	Invert    bool   `json:"invert_match,omitempty"`
	Head      *int   `json:"head,omitempty"`
	Tail      *int   `json:"tail,omitempty"`
	Select    string `json:"select,omitempty"`
}

// Filter returns the shape's line filter.
func (s Shape) Filter() capture.Filter {
	return capture.Filter{Grep: s.Grep, Invert: s.Invert, Head: s.Head, Tail: s.Tail}
}

// Ending is the first line of a finished record's end file.
type Ending struct {
	State   envelope.State `json:"state"`
	EndedAt time.Time      `json:"ended_at"`
	envelope.Exit
	// Size is about how much disk the record takes.
	Size int64 `json:"size"`
}

// Record is a job or saved run as it stood when it was read.
type Record struct {
	Info
	ID string
	// Ending is nil for a job that lives or is lost.
	Ending *Ending
	Live   bool
	// Path is the record's folder.
	Path string
}

// errNewer marks a record that must be left alone.
var errNewer = errors.New("written by a newer timebox")

func load(dir, id string) (*Record, error) {
	r := &Record{ID: id, Path: dir}
	// The lock is tested first: a supervisor writes the end file before it lets go.
	locked := isLocked(dir)
	content, err := os.ReadFile(r.path(infoFile))
	if _, statErr := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && statErr != nil {
		return nil, notFound(id)
	}
	var head struct{ Version int }
	if json.Unmarshal(content, &head) == nil && head.Version > formatVersion {
		return nil, errors.Join(report.Problemf(envelope.Internal, "record %q has format version %d, and this timebox reads up to %d",
			id, head.Version, formatVersion).Suggest("Use the newer timebox that wrote it."), errNewer)
	}
	if err != nil || json.Unmarshal(content, &r.Info) != nil || r.Version < 1 {
		return nil, report.Problemf(envelope.JobLost, "record %q is damaged: cannot read its %s", id, infoFile).
			Suggest("Remove it with `timebox proc rm " + id + "`.")
	}
	var ending Ending
	if line, _ := r.endLines(false); json.Unmarshal(line, &ending) == nil && ending.State != "" {
		r.Ending = &ending
	}
	r.Live = locked && r.Ending == nil
	return r, nil
}

func (r *Record) path(name string) string { return filepath.Join(r.Path, name) }

func (r *Record) endLines(both bool) (first, second []byte) {
	file, err := os.Open(r.path(endFile))
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 512)
	if first, _ = reader.ReadBytes('\n'); both {
		second, _ = reader.ReadBytes('\n')
	}
	return first, second
}

func isLocked(dir string) bool {
	fd, err := unix.Open(filepath.Join(dir, lockFile), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return errors.Is(unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB), syscall.EWOULDBLOCK)
}

// Reload reads the record again. It fails if the id has gone to another run.
func (r *Record) Reload() (*Record, error) {
	fresh, err := load(r.Path, r.ID)
	if err == nil && fresh.Run != r.Run {
		return nil, report.Problemf(envelope.JobNotFound, "that run of job %q has been replaced by a newer one", r.ID)
	}
	return fresh, err
}

const tokenPrefix = "job:"

// Token is the resume token that names this run.
func (r *Record) Token() string { return tokenPrefix + r.ID + ":" + r.Run }

// ParseToken reports false for anything but a whole job token, since a command's own may look similar.
func ParseToken(token string) (id, run string, ok bool) {
	rest, isJob := strings.CutPrefix(token, tokenPrefix)
	id, run, _ = strings.Cut(rest, ":")
	return id, run, isJob && CheckID(id) == nil && len(run) == runLength && strings.Trim(run, "0123456789abcdef") == ""
}

// Process describes the job for an envelope.
func (r *Record) Process() envelope.Process {
	p := envelope.Process{
		ID: r.ID, State: r.State, PID: new(r.PID), Command: r.Command, Dir: r.Dir,
		StartedAt: r.StartedAt.UTC().Format(time.RFC3339), Exit: &envelope.Exit{},
	}
	end := time.Now()
	if r.Ending != nil {
		p.State, p.Exit, end = r.Ending.State, new(r.Ending.Exit), r.Ending.EndedAt
	} else if !r.Live {
		p.State, end = envelope.StateFailed, lastChange(r.Path)
	}
	p.RuntimeMS = new(max(0, end.Sub(r.StartedAt).Milliseconds()))
	return p
}

// Result returns the report of a job that no longer lives, and whether the job left one.
func (r *Record) Result() (result report.Report, found bool) {
	if _, line := r.endLines(true); json.Unmarshal(line, &result) == nil && result.Envelope.Data != nil {
		return result, true
	}
	return report.Unfinished(report.Problemf(envelope.JobLost, "the supervisor of job %q left no readable result", r.ID).
		Suggest("Check what the job had done before you start it again. Its children may still be running.")), false
}

// Leftovers returns the job's warning about processes that outlived it, while any of them still runs.
func (r *Record) Leftovers() *envelope.Warning {
	if r.Ending == nil || r.Tell(ping) != nil {
		return nil
	}
	result, _ := r.Result()
	for _, warning := range result.Envelope.Warnings {
		if warning.Code == envelope.WarnLeftoverProcesses {
			return &warning
		}
	}
	return nil
}

// usage returns the size of a record's files and when the latest changed.
func usage(dir string) (size int64, changed time.Time) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			const block = 4096
			if size += (info.Size() + block - 1) / block * block; info.ModTime().After(changed) && entry.Name() != readsFile {
				changed = info.ModTime()
			}
		}
	}
	return size, changed
}

func lastChange(dir string) time.Time {
	_, changed := usage(dir)
	return changed
}
