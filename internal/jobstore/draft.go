package jobstore

import (
	"sync"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
)

// draftMemory is how much output a foreground run holds before it touches the disk.
const draftMemory = 256 << 10

// Draft is the output of a foreground run, which becomes a record only if it turns out to be needed.
// Where nothing can be saved it does nothing. It is safe for concurrent use.
type Draft struct {
	Naming Naming
	// Describe is called only if a record is made.
	Describe func() Info

	mu     sync.Mutex
	held   []byte
	runs   []draftRun
	owner  *Owner
	failed bool
	tidied <-chan struct{}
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
		return
	}
	_ = d.open() // With nowhere to save it, the output is only in the envelope.
	if d.owner != nil {
		d.owner.Log.Write(stream, raw)
	}
}

// Open makes the record now.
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
		info := d.Describe()
		info.Foreground, info.State = true, envelope.StateRunning
		d.owner, err = store.Create(d.Naming, info)
	}
	d.failed = err != nil
	if !d.failed {
		start := 0
		for _, run := range d.runs {
			d.owner.Log.Write(run.stream, d.held[start:run.end])
			start = run.end
		}
		d.tidied = store.TidyAside()
	}
	d.held, d.runs = nil, nil
	return err
}

// Missing counts the bytes that its record would lack.
func (d *Draft) Missing() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owner == nil {
		return 0
	}
	return d.owner.Log.missing()
}

// Save keeps the output with the run's result, and returns the record's id or "".
func (d *Draft) Save(pid int, result report.Report) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	inMemory := d.owner == nil
	_ = d.open()
	// Missing has told of no loss, so a record that the disk has no room for is not offered.
	if d.owner == nil || inMemory && d.owner.Log.missing() > 0 {
		return ""
	}
	owner := d.owner
	d.owner, d.failed = nil, true
	owner.Update(envelope.StateRunning, pid)
	err := owner.Finish(result)
	if err != nil {
		owner.Discard()
		return ""
	}
	return owner.Record().ID
}

// Discard removes what was written, unless it has been saved, and takes no more.
func (d *Draft) Discard() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failed = true
	if d.owner != nil {
		d.owner.Discard()
		d.owner = nil
	}
}

// Tidied is closed when the pruning that a new record sets off is over. It is nil if there is none.
func (d *Draft) Tidied() <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.tidied
}
