package jobstore

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/capture"
)

// The types in this file are the record format, and the answers of a live job, which another release
// may have started. They may only grow. They are made of each other and of the envelope's own types,
// which keep the same promise.

// formatVersion is the record format that this build writes, and the newest that it reads.
const formatVersion = 1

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
	// Sandboxed means that the job was started in a sandbox that ends all its processes when it ends.
	Sandboxed bool `json:"sandboxed,omitempty"`
	// State is only meaningful while the job lives.
	State envelope.State `json:"state"`
	// PID is for display. It may have been reused, so it is never signalled.
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	TimeoutMS int64     `json:"timeout_ms"`
	// StopGraceMS is the time between a stop's first signal and KILL, if the job was given one.
	StopGraceMS int64 `json:"stop_grace_ms,omitempty"`
	Output      Shape `json:"output"`
}

// Shape is how the job was asked to present its output.
type Shape struct {
	MaxOutput int    `json:"max_output,omitempty"`
	Grep      string `json:"grep,omitempty"`
	Invert    bool   `json:"invert_match,omitempty"`
	Context   int    `json:"context,omitempty"`
	Head      *int   `json:"head,omitempty"`
	Tail      *int   `json:"tail,omitempty"`
	Select    string `json:"select,omitempty"`
	// Columns is the width of its stdout if that was a terminal, which cleaning it again depends on.
	Columns int `json:"columns,omitempty"`
}

// NewShape returns the shape for a bound, a line filter, a selection and a width.
func NewShape(maxOutput int, filter capture.Filter, selection string, columns int) Shape {
	return Shape{
		MaxOutput: maxOutput, Select: selection, Columns: columns,
		Grep: filter.Grep, Invert: filter.Invert, Context: filter.Context, Head: filter.Head, Tail: filter.Tail,
	}
}

// Filter returns the shape's line filter.
func (s Shape) Filter() capture.Filter {
	return capture.Filter{Grep: s.Grep, Invert: s.Invert, Context: s.Context, Head: s.Head, Tail: s.Tail}
}

// Ending is the first line of a finished record's end file.
type Ending struct {
	State   envelope.State `json:"state"`
	EndedAt time.Time      `json:"ended_at"`
	envelope.Exit
	// Size is about how much disk the record takes.
	Size int64 `json:"size"`
}

// Reads is what earlier reads of a job's output have seen.
type Reads struct {
	// New is the mark of --new, and EmptyPolls how many such reads in a row found nothing.
	New        Position `json:"new"`
	EmptyPolls int      `json:"empty_polls"`
	// Seen is where the output ended at the last plain read, and SameReads how often in a row it did.
	Seen      Position `json:"seen"`
	SameReads int      `json:"same_reads"`
	// Returned is how far a wait has returned the output, and Searched how far one that found its line had read.
	Returned Position `json:"returned,omitzero"`
	Searched Position `json:"searched,omitzero"`
}

// sentView is the answer to a request for a view.
type sentView struct {
	Diagnosis envelope.Diagnosis
	Doing     string
	Ports     []int
	Report    storedReport
}

// sentBeat is the answer to a request for a heartbeat. A public type only grows, so it serves as it is.
type sentBeat = heartbeat.Beat
