package console

import (
	"cmp"
	"errors"
	"time"

	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/sys/ipc"
)

var (
	// ErrGaveUp means that a signal came while a page was waiting for its reader.
	ErrGaveUp = errors.New("gave up on the envelope")
	// ErrNotWritten means that stdout did not take the page, as on a full disk.
	ErrNotWritten = errors.New("the envelope could not be written")
)

// Print writes a page as the last thing on its streams. It waits for the reader of stdout until a
// second after giveUp fires. A reader that has left is no error, and neither is a broken stderr.
func (c *Console) Print(d Delivery, page render.Page, giveUp <-chan struct{}) error {
	c.mu.Lock()
	used, deadline, envelopeBy := c.used, c.deadline, c.envelopeBy
	c.mu.Unlock()
	shared := (used || d.Passthrough || len(page.Stderr)+len(page.Verdict) > 0) && ipc.Stdout.Same(ipc.Stderr)
	// A stderr of its own may never be read, and must not outlast the limit.
	if shared || !envelopeBy.IsZero() {
		deadline = envelopeBy
	}
	var steps []step
	result := entry{line, page.Result}
	if page.IsText {
		result.kind = raw
	} else {
		steps = append(steps, c.toStderr(entry{line, page.Verdict}, time.Now()))
	}
	switch {
	case d.Passthrough:
		steps = append(steps, c.toStderr(result, deadline))
	case shared:
		steps = append(steps, c.toStderr(result, time.Time{}))
	case len(page.Result) > 0:
		steps = append(steps, step{write: func() error { return printToStdout(page.Result) }})
	}
	if page.IsText {
		steps = append(steps, c.toStderr(entry{raw, page.Stderr}, deadline),
			c.toStderr(entry{line, page.Verdict}, deadline))
	}
	return take(steps, giveUp)
}

// step is one write of a page, or none. If its deadline is not zero, it is given up shortly after that.
type step struct {
	write    func() error
	deadline time.Time
}

func (c *Console) toStderr(e entry, deadline time.Time) step {
	if len(e.text) == 0 {
		return step{}
	}
	return step{deadline: deadline, write: func() error {
		_ = c.write(e)
		return nil
	}}
}

// take goes on after a step has failed, since stderr may still tell why.
func take(steps []step, giveUp <-chan struct{}) (failure error) {
	var lastChance <-chan time.Time
	for _, s := range steps {
		if s.write == nil {
			continue
		}
		written := make(chan error, 1)
		go func() { written <- s.write() }()
		var expired <-chan time.Time
		if !s.deadline.IsZero() {
			expired = time.After(max(time.Until(s.deadline), stallTime/4))
		}
		for waiting := true; waiting; {
			select {
			case err := <-written:
				failure, waiting = cmp.Or(failure, err), false
			case <-expired:
				waiting = false
			case <-giveUp:
				giveUp, lastChance = nil, time.After(time.Second)
			case <-lastChance:
				return ErrGaveUp
			}
		}
	}
	return failure
}

func printToStdout(text []byte) error {
	_, err := ipc.Stdout.Write(text)
	if err == nil || ipc.IsReaderGone(err) {
		return nil
	}
	c := Stderr()
	c.Line("timebox: cannot write the envelope: " + err.Error())
	c.close()
	return ErrNotWritten
}
