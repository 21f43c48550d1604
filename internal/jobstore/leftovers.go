package jobstore

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// leftoversDir holds, as RUN-ID, the mailboxes of supervisors that have outlived their records.
const leftoversDir = ".leftovers"

// Leftovers is the processes that outlived one run of a job. Its supervisor stays with them.
type Leftovers struct {
	// Context lists them as they were when the run ended. It is nil once the record is gone.
	Context      *envelope.WarningContext
	mailbox, run string
}

// Remain reports whether any of them still runs.
func (l Leftovers) Remain() bool {
	outbox, err := ipc.OpenOutbox(l.mailbox)
	if err == nil {
		outbox.Close()
	}
	return err == nil
}

// Stop asks for their end, and does not wait for it.
func (l Leftovers) Stop(force bool) { _ = send(l.mailbox, stopRequest(force), l.run, noReply) }

// Leftovers reports false unless the job has ended and some of its processes still run.
func (r *Record) Leftovers() (Leftovers, bool) {
	l := Leftovers{mailbox: r.path(controlFile), run: r.Run}
	if r.Ending == nil || !l.Remain() {
		return l, false
	}
	// Any supervisor takes a moment to leave, so only the result says why this one is there.
	result, _ := r.Result()
	for _, warning := range result.Envelope.Warnings {
		if warning.Code == envelope.WarnLeftoverProcesses && !report.IsEscape(warning) {
			l.Context = warning.Context
			return l, true
		}
	}
	return l, false
}

// keepInReach moves the way to a record's leftovers out of it, before it is removed.
func (s *Store) keepInReach(r *Record) error {
	l, remain := r.Leftovers()
	if !remain {
		return nil
	}
	dir := filepath.Join(s.dir, leftoversDir)
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return ipc.Rename(l.mailbox, filepath.Join(dir, r.Run+"-"+r.ID))
}

// EarlierLeftovers returns those of the runs that had the id and whose records are gone.
func (s *Store) EarlierLeftovers(id string) []Leftovers {
	dir := filepath.Join(s.dir, leftoversDir)
	entries, _ := os.ReadDir(dir)
	var found []Leftovers
	for _, entry := range entries {
		run, owner, _ := strings.Cut(entry.Name(), "-")
		l := Leftovers{mailbox: filepath.Join(dir, entry.Name()), run: run}
		if !l.Remain() {
			_ = os.Remove(l.mailbox)
		} else if owner == id {
			found = append(found, l)
		}
	}
	return found
}
