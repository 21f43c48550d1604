package console

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/report"
)

const (
	stdout = 1
	stderr = 2
)

// Stderr returns a Console for this process's stderr.
func Stderr() *Console { return New(fds.Writer(stderr)) }

// Delivery says where an envelope goes and in what form.
type Delivery struct {
	report.Format
	// Passthrough means that stdout belongs to the command.
	Passthrough bool
	File        string
}

func (d Delivery) descriptor() int {
	if d.Passthrough {
		return stderr
	}
	return stdout
}

// Seal closes the console and makes the envelope. It writes the envelope file, if there is one, and
// returns what is still to be printed. For save, see [report.Report.Fit].
func (c *Console) Seal(d Delivery, r report.Report, save func() string) (e envelope.Envelope, toPrint []byte) {
	if lost := c.Close(); lost > 0 {
		r.Warn(envelope.WarnOutputLost, fmt.Sprintf("--live: %d bytes were dropped because stderr was not read in time", lost),
			&envelope.WarningContext{OmittedBytes: lost})
	}
	e, encoded := r.Fit(d.Format, save)
	// A file such as /dev/stdout may be where the envelope goes anyway.
	if d.File == "" || leadsTo(d.File, d.descriptor()) {
		return e, encoded
	}
	oneLine, _ := e.Encode(false)
	if err := writeFile(d.File, oneLine); err != nil {
		r.Warn(envelope.WarnEnvelopeFileFailed, "cannot write --envelope-file: "+err.Error(), nil)
		return r.Fit(d.Format, save)
	}
	if d.Passthrough {
		return e, nil
	}
	return e, encoded
}

// ErrGaveUp means that a signal came while an envelope was waiting for its reader.
var ErrGaveUp = errors.New("gave up on the envelope")

// Print writes a sealed envelope as the last line of its stream. It waits for the reader of stdout until
// a second after giveUp fires. A reader that has left is no error.
func (c *Console) Print(d Delivery, encoded []byte, giveUp <-chan struct{}) error {
	if len(encoded) == 0 {
		return nil
	}
	c.mu.Lock()
	used, deadline, envelopeBy := c.used, c.deadline, c.envelopeBy
	c.mu.Unlock()
	shared := (used || d.Passthrough) && fds.Same(stdout, stderr)
	written := make(chan error, 1)
	go func() {
		if d.Passthrough || shared {
			_ = c.write(entry{line, encoded}) // A broken stderr never fails a call.
			written <- nil
		} else {
			written <- printTo(stdout, encoded)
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

func printTo(fd int, encoded []byte) error {
	_, err := fds.Writer(fd).Write(encoded)
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	c := Stderr()
	c.Line("timebox: cannot write the envelope: " + err.Error())
	c.Close()
	return err
}
