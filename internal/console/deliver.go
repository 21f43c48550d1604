package console

import (
	"errors"
	"fmt"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Stderr returns a Console for this process's stderr.
func Stderr() *Console { return New(ipc.Stderr) }

// Delivery says where an envelope goes and in what form.
type Delivery struct {
	render.Format
	// Passthrough means that stdout belongs to the command.
	Passthrough bool
	File        string
}

func (d Delivery) stream() ipc.File {
	if d.Passthrough {
		return ipc.Stderr
	}
	return ipc.Stdout
}

// Finish ends heartbeats and live output, and adds to the report what of that was lost.
func (c *Console) Finish(r *report.Report) {
	lost := c.close()
	if lost > 0 {
		r.Warn(envelope.WarnOutputLost, fmt.Sprintf("--live: %d bytes were dropped because stderr was not read in time", lost),
			&envelope.WarningContext{OmittedBytes: lost})
	}
}

// Seal makes the envelope, writes the envelope file if there is one, and returns what is still to be
// printed. For save, see [render.Fit].
func (d Delivery) Seal(r report.Report, save func() string) (envelope.Envelope, render.Page) {
	e, page := render.Fit(r, d.Format, save)
	// A file such as /dev/stdout may be where the envelope goes anyway.
	if d.File == "" || d.stream().IsNamedBy(d.File) {
		return e, page
	}
	oneLine, _ := e.Encode(false)
	err := writeFile(d.File, oneLine)
	if err != nil {
		r.Warn(envelope.WarnEnvelopeFileFailed, "cannot write --envelope-file: "+err.Error(), nil)
		return render.Fit(r, d.Format, save)
	}
	if d.Passthrough {
		page.Result = nil
	}
	return e, page
}

var (
	// ErrGaveUp means that a signal came while a page was waiting for its reader.
	ErrGaveUp = errors.New("gave up on the envelope")
	// ErrNotWritten means that stdout did not take the page, as on a full disk.
	ErrNotWritten = errors.New("the envelope could not be written")
)

// Print writes a page as the last thing on its stream. It waits for the reader of stdout until a
// second after giveUp fires. A reader that has left is no error.
func (c *Console) Print(d Delivery, page render.Page, giveUp <-chan struct{}) error {
	if len(page.Result) == 0 {
		return nil
	}
	c.mu.Lock()
	used, deadline, envelopeBy := c.used, c.deadline, c.envelopeBy
	c.mu.Unlock()
	shared := (used || d.Passthrough) && ipc.Stdout.Same(ipc.Stderr)
	written := make(chan error, 1)
	go func() {
		if d.Passthrough || shared {
			_ = c.write(entry{line, page.Result}) // A broken stderr never fails a call.
			written <- nil
		} else {
			written <- printToStdout(page.Result)
		}
	}()
	// A stderr of its own may never be read, and must not outlast the limit.
	if shared || !envelopeBy.IsZero() {
		deadline = envelopeBy
	}
	var expired, lastChance <-chan time.Time
	if d.Passthrough && !deadline.IsZero() {
		expired = time.After(max(time.Until(deadline), stallTime/2))
	}
	for {
		select {
		case err := <-written:
			return err
		case <-expired:
			return nil
		case <-giveUp:
			giveUp, lastChance = nil, time.After(time.Second)
		case <-lastChance:
			return ErrGaveUp
		}
	}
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
