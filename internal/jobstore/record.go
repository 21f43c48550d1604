package jobstore

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// runLength is the number of hexadecimal digits in Info.Run.
const runLength = 12

// Record is a job or saved run as it stood when it was read.
type Record struct {
	Info
	ID string
	// Ending is nil for a job that lives or is lost.
	Ending *Ending
	Live   bool
	// Path is the record's folder.
	Path string
	// damaged means that Info could not be read, and Run is a guess.
	damaged bool
}

var (
	// errNewer marks a record that must be left alone.
	errNewer = errors.New("written by a newer timebox")
	// ErrNoResult means that a job's supervisor is gone and left no readable result.
	ErrNoResult = errors.New("there is no result")
)

// load reads twice before it calls a record lost or damaged: its files are read one by one, and
// another run may have taken the id in between.
func load(dir, id string) (*Record, error) {
	r, err := loadOnce(dir, id)
	if err != nil || !r.Live && r.Ending == nil {
		return loadOnce(dir, id)
	}
	return r, nil
}

func loadOnce(dir, id string) (*Record, error) {
	r := &Record{ID: id, Path: dir}
	// The lock is tested first: a supervisor writes the end file before it lets go.
	locked := isLocked(dir)
	content, err := readFile(r.path(infoFile))
	if errors.Is(err, fs.ErrNotExist) && !exists(dir) {
		return nil, notFound(id)
	}
	if version := gjson.GetBytes(content, "version").Int(); version > formatVersion && json.Valid(content) {
		return nil, errors.Join(report.Problemf(envelope.Internal,
			"record %q has format version %d, and this timebox reads up to %d",
			id, version, formatVersion).Suggest("Use the newer timebox that wrote it."), errNewer)
	}
	if err == nil {
		err = json.Unmarshal(content, &r.Info)
	}
	if err != nil || r.Version < 1 {
		advice := "Remove it with `timebox proc rm " + id + "`."
		if locked {
			advice = "The job still runs; end it with `timebox proc stop " + id + "`."
		}
		return nil, report.Problemf(envelope.JobLost,
			"record %q is damaged: cannot read its %s", id, infoFile).Suggest(advice)
	}
	var ending Ending
	line, _ := r.endLines(false)
	if json.Unmarshal(line, &ending) == nil && ending.State != "" {
		r.Ending = &ending
	}
	r.Live = locked && r.Ending == nil
	return r, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Salvage returns enough of a live job's damaged record to stop it, or nil if there is no such job.
func (s *Store) Salvage(id string) *Record {
	r := &Record{ID: id, Path: filepath.Join(s.dir, id), Live: true, damaged: true}
	_, err := s.Get(id)
	if err == nil || report.ProblemOf(err).Code != envelope.JobLost || !isLocked(r.Path) {
		return nil
	}
	content, _ := readFile(r.path(infoFile))
	r.Run = gjson.GetBytes(content, "run").Str
	return r
}

func (r *Record) path(name string) string { return filepath.Join(r.Path, name) }

func (r *Record) endLines(both bool) (first, second []byte) {
	file, err := ipc.OpenRegular(r.path(endFile), os.O_RDONLY, 0)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	reader := bufio.NewReaderSize(io.LimitReader(file, maxFile), 512)
	first, _ = reader.ReadBytes('\n')
	if both {
		second, _ = reader.ReadBytes('\n')
	}
	return first, second
}

func isLocked(dir string) bool { return ipc.IsLocked(ipc.LockIn(dir, lockFile)) }

// Reload reads the record again. It fails if the id has gone to another run.
func (r *Record) Reload() (*Record, error) {
	fresh, err := load(r.Path, r.ID)
	if err == nil && fresh.Run != r.Run && !r.damaged {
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
		p.State = envelope.StateFailed
		_, end = usage(r.Path)
	}
	p.RuntimeMS = new(max(0, end.Sub(r.StartedAt).Milliseconds()))
	return p
}

// Result returns the report of a job that no longer lives. It fails with ErrNoResult, or as Reload does.
func (r *Record) Result() (report.Report, error) {
	_, line := r.endLines(true)
	// What was read, or was missing, may be a later run's.
	if _, err := r.Reload(); err != nil {
		return report.Report{}, err
	}
	var stored storedReport
	err := json.Unmarshal(line, &stored)
	if err != nil || stored.Envelope.Data == nil {
		return report.Report{}, ErrNoResult
	}
	return stored.report(r.Output), nil
}
