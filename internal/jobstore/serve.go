package jobstore

import (
	"bufio"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// Job is what a Server speaks for. Each request is made on a goroutine of its own.
type Job interface {
	// Stop returns when the job and what it left running are gone.
	Stop(force bool)
	View(patient bool) report.View
	Beat() heartbeat.Beat
}

// Server answers the requests to a job.
type Server struct {
	control *ipc.Inbox
	// answering is held for reading while a request is in hand.
	answering sync.RWMutex
	mu        sync.Mutex
	watchers  []*ipc.Outbox
}

// Listen opens the job's mailbox. It comes before the command starts, which may well remove the record.
func (s *Server) Listen(o *Owner) (err error) {
	record := o.Record()
	s.control, err = ipc.OpenInbox(record.path(controlFile))
	return err
}

// Serve starts taking the requests.
func (s *Server) Serve(o *Owner, job Job) {
	record := o.Record()
	s.control.ContinueOnMail()
	go func() {
		for lines := bufio.NewScanner(s.control); lines.Scan(); {
			words := strings.Fields(lines.Text())
			if len(words) == 3 && (words[1] == record.Run || words[1] == anyRun) {
				s.answering.RLock()
				go s.answer(&record, job, request(words[0]), words[2])
			}
		}
	}()
}

func (s *Server) answer(record *Record, job Job, what request, reply string) {
	defer s.answering.RUnlock()
	if !strings.HasPrefix(reply, replyPrefix) || strings.ContainsAny(reply, `/\`) {
		carryOut(job, what)
		return
	}
	outbox, err := ipc.OpenOutbox(record.path(reply))
	_ = os.Remove(record.path(reply))
	if err != nil {
		return
	}
	if what == watch {
		s.mu.Lock()
		s.watchers = append(s.watchers, outbox)
		s.mu.Unlock()
		s.Notify() // Covers the output that came before this.
		return
	}
	defer outbox.Close()
	_ = outbox.Send(append(carryOut(job, what), '\n'), 5*time.Second) // The asker has then given up.
}

func carryOut(job Job, what request) (answer []byte) {
	switch what {
	case stop, kill:
		job.Stop(what == kill)
	case viewPatiently, viewAtOnce:
		view := job.View(what == viewPatiently)
		answer, _ = json.Marshal(sentView{view.Diagnosis, view.Doing, view.Ports, storeReport(view.Report)})
	case beat:
		answer, _ = json.Marshal(job.Beat())
	}
	return answer
}

// Close stops taking requests, and gives those in hand a moment to be answered.
func (s *Server) Close() {
	_ = s.control.Close()
	idle := make(chan struct{})
	go func() {
		s.answering.Lock()
		defer s.answering.Unlock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(100 * time.Millisecond):
	}
}

// Notify wakes those who watch for output. It never blocks.
func (s *Server) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = slices.DeleteFunc(s.watchers, func(watcher *ipc.Outbox) bool {
		there := watcher.Nudge()
		if !there {
			watcher.Close()
		}
		return !there
	})
}
