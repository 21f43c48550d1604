package jobstore

import (
	"sync"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
)

// draftMemory is how much output a foreground run holds before it touches the disk.
const draftMemory = 256 << 10

// Draft is the output of a foreground run, which becomes a record only if it turns out to be needed.
// Where nothing can be saved it does nothing. It is safe for concurrent use.
type Draft struct {
	Naming Naming
	Info   Info

	mu     sync.Mutex
	held   []byte
	runs   []draftRun
	owner  *Owner
	failed bool
	tidied chan struct{}
}

// draftRun is a stretch of held that came from one stream.
type draftRun struct{ stream, end int }

// Write takes the next raw bytes of a stream.
func (d *Draft) Write(stream int, raw []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owner == nil && !d.failed && len(d.held)+len(raw) <= draftMemory {
		d.held = append(d.held, raw...)
		if last := len(d.runs) - 1; last >= 0 && d.runs[last].stream == stream {
			d.runs = d.runs[:last]
		}
		d.runs = append(d.runs, draftRun{stream, len(d.held)})
	} else if d.open() == nil && d.owner != nil {
		d.owner.Log.Write(stream, raw)
	}
}

// Open makes the record now, so that a clash of ids is known before the command starts.
func (d *Draft) Open() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.open()
}

func (d *Draft) open() error {
	if d.owner != nil || d.failed {
		return nil
	}
	store, err := Open()
	if err == nil {
		d.Info.Foreground, d.Info.State = true, envelope.StateRunning
		d.owner, err = store.Create(d.Naming, d.Info)
	}
	if d.failed = err != nil; !d.failed {
		start := 0
		for _, run := range d.runs {
			d.owner.Log.Write(run.stream, d.held[start:run.end])
			start = run.end
		}
		d.tidied = make(chan struct{})
		go func() {
			defer close(d.tidied)
			store.Tidy()
		}()
	}
	d.held, d.runs = nil, nil
	return err
}

// Save keeps the output with the run's result, and returns the record's id or "".
func (d *Draft) Save(pid int, result report.Report) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _ = d.open(); d.owner == nil {
		return ""
	}
	owner := d.owner
	d.owner, d.failed = nil, true
	if owner.Update(envelope.StateRunning, pid); owner.Finish(result) != nil {
		owner.Discard()
		return ""
	}
	select {
	case <-d.tidied:
	case <-time.After(50 * time.Millisecond): // What it leaves is pruned by a later call.
	}
	return owner.Record().ID
}

// Discard removes what was written, unless it has been saved.
func (d *Draft) Discard() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failed = true; d.owner != nil {
		d.owner.Discard()
		d.owner = nil
	}
}
