// Package jobclient is the caller's side of a job: it starts one, waits for it, follows and reads
// its output, and stops it.
package jobclient

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/sys"
)

// Client is the setting of one call.
type Client struct {
	Began time.Time
	// Timeout, if not 0, cuts every wait short. The job goes on.
	Timeout time.Duration
	// Signals cancel the call.
	Signals <-chan sys.Signal
	Format  render.Format
	// Console is where heartbeats and live output go. If it is nil, OnBeat gets the heartbeats.
	Console *console.Console
	OnBeat  func(heartbeat.Beat)
}

// Find reads a job's record.
func Find(id string) (*jobstore.Record, error) {
	store, err := openFor(id)
	if err != nil {
		return nil, err
	}
	return store.Get(id)
}

// openFor blames a bad id before a bad store.
func openFor(id string) (*jobstore.Store, error) {
	if err := jobstore.CheckID(id); err != nil {
		return nil, err
	}
	return jobstore.Open()
}

// brief is a job's description for the envelope of a run, which never repeats the command line.
func brief(record *jobstore.Record) envelope.Process {
	p := record.Process()
	p.Command, p.Dir, p.StartedAt = "", "", ""
	return p
}

// sandboxAdvice says what works where a job cannot outlive the call that starts it.
const sandboxAdvice = "Start it through `timebox mcp`, which runs outside the sandbox, or run the server and its client in one call."

const lostWithSandbox = "it was started in a sandbox, and ended with that"
