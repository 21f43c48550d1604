package supervisor

import (
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/attempts"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Request is all that a supervisor is told of a run.
type Request struct {
	Spec   engine.Spec
	Policy attempts.Policy
	Began  time.Time
	// Delivery is how the envelope goes out if the front dies.
	Delivery console.Delivery
	Beats    console.Schedule
	Live     bool
	Verbose  bool
	// Relay means that the caller's stdio is not the run's. Heartbeats go to the front, and nothing is printed.
	Relay bool
	// CallerGroup is the process group with which the command shares the terminal, or 0.
	CallerGroup int
	Keep        Keep
	Naming      jobstore.Naming
	// Inherited are the caller's other files. The front lists them, since it has the time.
	Inherited []ipc.File
	// TellStart asks for the command's start time beside its pid.
	TellStart bool
	// Scarce means that the command could soon use up the processes, and threads, that may be started.
	Scarce bool
	// QuotaReserved is for [engine.Host].
	QuotaReserved bool
	// Sandboxed is for the record; see [jobstore.Info].
	Sandboxed bool
}

// Keep says when a foreground run's output is saved.
type Keep int

// The choices.
const (
	KeepIfCut Keep = iota
	KeepNothing
	// KeepInstead always saves the output, and leaves it out of the envelope.
	KeepInstead
)

// order is a message from the front.
type order struct {
	Kind    orderKind
	Request *Request
	Cancel  engine.Cancel
	Page    render.Page
	// Leaves goes with a Page, and means that the front will not wait for the supervisor's exit.
	Leaves bool
}

type orderKind string

const (
	orderRun     orderKind = "run" // With Request.
	orderCancel  orderKind = "cancel"
	orderSuspend orderKind = "suspend"
	orderResume  orderKind = "resume"

	// orderSave and orderPrint follow a foreground run's result. The second ends the call, even with an empty Page.
	orderSave  orderKind = "save"
	orderPrint orderKind = "print"

	// orderReady switches a job's ready limit off, and orderRelease lets the job outlive the front.
	orderReady   orderKind = "ready"
	orderRelease orderKind = "release"
	// orderKnown does the latter while the front goes on watching for readiness.
	orderKnown orderKind = "known"
	// orderResult asks for the Result of a job whose record does not have it.
	orderResult orderKind = "result"
)

// notice is a message from the supervisor.
type notice struct {
	Kind    noticeKind
	PID     int
	Start   uint64
	Record  *jobstore.Record
	Problem *report.Problem
	Beat    *heartbeat.Beat
	Result  *engine.Result
	ID      string
	// InTime answers orderReady, and Stays says that the supervisor will not exit at once.
	InTime, Stays bool
	// NoRecord goes with a Problem that came before anything was started, from making the record.
	NoRecord bool
	// GaveUp and NotWritten are how printing can fail.
	GaveUp, NotWritten bool
}

type noticeKind string

const (
	noticeStarted noticeKind = "started" // With PID, for each attempt; for a job only once, with Record.
	noticeFailed  noticeKind = "failed"  // With the Problem that kept a job from starting.
	noticeBeat    noticeKind = "beat"
	noticeResult  noticeKind = "result"
	// noticeAnswer follows orderSave, with ID, and orderPrint, orderReady and orderRelease.
	noticeAnswer noticeKind = "answer"
)
