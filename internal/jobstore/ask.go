package jobstore

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// A supervisor takes requests, a line each, in a mailbox in its record, and answers in one that the
// asker makes. A line has the request, the run that it is meant for, and the name of that mailbox or "-".

type request string

const (
	stop          request = "stop"
	kill          request = "kill"
	viewPatiently request = "look"
	viewAtOnce    request = "glance"
	beat          request = "beat"
	watch         request = "watch"
)

const (
	replyPrefix = "reply-"
	noReply     = "-"
	// anyRun stands for the run of a record that is too damaged to name it.
	anyRun = "*"
)

func stopRequest(force bool) request {
	if force {
		return kill
	}
	return stop
}

// send names the run so that a later job with the same id does not act on the request.
func send(mailbox string, what request, run, reply string) error {
	outbox, err := ipc.OpenOutbox(mailbox)
	if err != nil {
		return err
	}
	defer outbox.Close()
	return outbox.Send(fmt.Appendf(nil, "%s %s %s\n", what, run, reply), 20*time.Millisecond)
}

func (r *Record) send(what request, reply string) error {
	// A record that has only just been made is not being served yet.
	for deadline := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		err := send(r.path(controlFile), what, r.Run, reply)
		if !errors.Is(err, ipc.ErrNoReader) || !isLocked(r.Path) || time.Now().After(deadline) {
			return err
		}
	}
}

// Stop asks the job to end. If it has just done so, nothing happens.
func (r *Record) Stop(force bool) {
	_ = r.send(stopRequest(force), noReply)
	if r.damaged {
		_ = send(r.path(controlFile), stopRequest(force), anyRun, noReply)
	}
}

// subscribe sends a request and returns the mailbox in which its answers come.
func (r *Record) subscribe(what request) (answers *ipc.Inbox, remove func(), err error) {
	name := fmt.Sprintf("%s%016x", replyPrefix, rand.Uint64())
	if err := ipc.MakeMailbox(r.path(name)); err != nil {
		return nil, nil, err
	}
	answers, err = ipc.OpenInbox(r.path(name))
	if err != nil {
		_ = os.Remove(r.path(name))
		return nil, nil, err
	}
	remove = func() {
		_ = os.Remove(r.path(name))
		_ = answers.Close()
	}
	if err := r.send(what, name); err != nil {
		remove()
		return nil, nil, err
	}
	return answers, remove, nil
}

// ask returns the answer to a request, or nil if the job ends or its supervisor takes too long.
func (r *Record) ask(what request, timeout time.Duration) []byte {
	expired, ended := time.After(timeout), r.Ended()
	answers, remove, err := r.subscribe(what)
	if err != nil {
		return nil
	}
	defer remove()
	answer := make(chan []byte, 1)
	go func() {
		line, _ := bufio.NewReader(answers).ReadBytes('\n')
		answer <- line
	}()
	select {
	case line := <-answer:
		return line
	case <-ended:
	case <-expired:
	}
	return nil
}

// View asks a live job what it is doing. A patient view may take two seconds, and is surer.
func (r *Record) View(patient bool) (view report.View, answered bool) {
	what, timeout := viewAtOnce, 170*time.Millisecond
	if patient {
		what, timeout = viewPatiently, 2*time.Second
	}
	var sent sentView
	err := json.Unmarshal(r.ask(what, timeout), &sent)
	if err != nil || sent.Report.Envelope.Error == nil || sent.Report.Envelope.Data == nil {
		return report.View{}, false
	}
	return report.View{
		Diagnosis: sent.Diagnosis, Doing: sent.Doing, Ports: sent.Ports, Report: sent.Report.report(r.Output),
	}, true
}

// Beat asks a live job for a heartbeat.
func (r *Record) Beat() (b heartbeat.Beat, answered bool) {
	var sent sentBeat
	err := json.Unmarshal(r.ask(beat, 2*time.Second), &sent)
	return sent, err == nil
}

// Watch returns a channel that fires when there may be new output, until stop is called.
func (r *Record) Watch() (output <-chan struct{}, stop func()) {
	fired, stopped := make(chan struct{}, 1), make(chan struct{})
	answers, remove, err := r.subscribe(watch)
	next := func() bool {
		_, err := answers.Read(make([]byte, 4096))
		return err == nil
	}
	if err != nil {
		// With no room for a mailbox, looking now and then is all that is left.
		remove, next = func() {}, func() bool {
			select {
			case <-stopped:
				return false
			case <-time.After(100 * time.Millisecond):
				return true
			}
		}
	}
	go func() {
		for more := true; more; more = next() {
			select {
			case fired <- struct{}{}:
			default:
			}
		}
	}()
	return fired, func() {
		close(stopped)
		remove()
	}
}
