package console

import (
	"fmt"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/units"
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

// Prepare sets the console up for a delivery, before anything is printed.
func (c *Console) Prepare(d Delivery) {
	if d.Live && d.Text && !ipc.Stdout.Same(ipc.Stderr) {
		// This output is not printed again, so its reader is waited for until a limit or a signal.
		c.stdout = &Console{out: ipc.Stdout, timeout: units.Longest}
	}
}

// Tee prints a copy of the output of the command's stream 0 or 1, as [Console.Live] does.
func (c *Console) Tee(stream int, text []byte) {
	if stream == 0 && c.stdout != nil {
		c.stdout.Live(text)
	} else {
		c.Live(text)
	}
}

// Finish ends heartbeats and live output, and adds to the report what of that was lost.
func (c *Console) Finish(r *report.Report) {
	lost, stream := c.close(), "stderr"
	if c.stdout != nil {
		lost, stream = lost+c.stdout.close(), "stdout or stderr"
		c.stdout.reportFailure(r)
	}
	if lost > 0 {
		r.Warn(envelope.WarnOutputLost,
			fmt.Sprintf("--live: %d bytes were dropped because %s was not read in time", lost, stream),
			&envelope.WarningContext{OmittedBytes: lost})
	}
}

// reportFailure is for the only copy of the command's stdout. A reader that has left is no failure.
func (c *Console) reportFailure(r *report.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failure == nil || ipc.IsReaderGone(c.failure) {
		return
	}
	message := "cannot write stdout: " + c.failure.Error()
	if r.Envelope.Error == nil {
		r.Fail(&report.Problem{Code: envelope.Internal, Message: message})
	} else {
		r.Warn(envelope.WarnOutputLost, message, nil)
	}
}

// Seal makes the envelope, writes the envelope file if there is one, and returns what is still to be
// printed. For save, see [render.Fit].
func (d Delivery) Seal(r report.Report, save func() string) (envelope.Envelope, render.Page) {
	e, page := render.Fit(r, d.Format, save)
	// A file such as /dev/stdout may be where the envelope goes anyway.
	if d.File == "" || !d.Text && d.stream().IsNamedBy(d.File) {
		return e, page
	}
	filed := e
	if d.Text {
		asJSON := d.Format
		asJSON.Text, asJSON.Indent = false, false
		filed, _ = render.Fit(r, asJSON, save)
	}
	oneLine, _ := filed.Encode(false)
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
