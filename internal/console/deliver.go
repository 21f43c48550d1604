package console

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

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

// Seal closes the console and makes the envelope. It writes the envelope file, if there is one, and
// returns what is still to be printed. For save, see [report.Report.Fit].
func (c *Console) Seal(d Delivery, r report.Report, save func() string) (e envelope.Envelope, toPrint []byte) {
	if lost := c.Close(); lost > 0 {
		r.Warn(envelope.WarnOutputLost, fmt.Sprintf("--live: %d bytes were dropped because stderr was not being read", lost),
			&envelope.WarningContext{OmittedBytes: lost})
	}
	e, encoded := r.Fit(d.Format, save)
	if d.File == "" {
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

// Print writes a sealed envelope as the last line of its stream. On stdout it waits for the reader,
// until a moment after giveUp fires. On stderr it also stops waiting at the console's deadline.
func (c *Console) Print(d Delivery, encoded []byte, giveUp <-chan struct{}) {
	if len(encoded) == 0 {
		return
	}
	written := make(chan struct{})
	go func() {
		defer close(written)
		if d.Passthrough || c.wasUsed() && fds.Same(stdout, stderr) {
			_ = c.write(entry{line, encoded})
		} else if _, err := fds.Writer(stdout).Write(encoded); err != nil && !errors.Is(err, syscall.EPIPE) {
			_ = c.write(entry{line, []byte("timebox: cannot write the envelope to stdout: " + err.Error() + "\n")})
		}
	}()
	var expired <-chan time.Time
	if deadline := c.hurryBy(); d.Passthrough && !deadline.IsZero() {
		expired = time.After(max(time.Until(deadline), stallTime/2))
	}
	for {
		select {
		case <-written:
			return
		case <-expired:
			return
		case <-giveUp:
			if giveUp = nil; expired == nil || time.Until(c.hurryBy()) > time.Second {
				expired = time.After(time.Second)
			}
		}
	}
}

func (c *Console) wasUsed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used
}

func (c *Console) hurryBy() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.deadline
}

// isStream reports whether path is a device, pipe or inherited descriptor, which must be written
// to rather than replaced.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() &&
		(!info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std") || strings.Contains(path, "/fd/"))
}

// CheckFile says why an envelope could not be written to path, so that the command is not run in vain.
func CheckFile(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder")
	}
	if isStream(path) {
		return nil
	}
	return unix.Access(filepath.Dir(path)+"/.", unix.W_OK)
}

func writeFile(path string, content []byte) error {
	if isStream(path) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		_ = file.SetWriteDeadline(time.Now().Add(time.Second))
		_, err = file.Write(content)
		return errors.Join(err, file.Close())
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".timebox-%016x", rand.Uint64()))
	err := os.WriteFile(temporary, content, mode)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}
