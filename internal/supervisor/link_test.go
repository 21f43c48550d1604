package supervisor

import (
	"net"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/excerpt"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/testkit"
)

func init() { testkit.FixSeed() }

func linked(t *testing.T) (*link[order, notice], *link[notice, order]) {
	t.Helper()
	ours, theirs, err := ipc.NewLink()
	if err != nil {
		t.Fatal(err)
	}
	front, supervisor := newLink[order, notice](ours), newLink[notice, order](ipc.OpenLink(theirs))
	go front.listen()
	go supervisor.listen()
	t.Cleanup(front.close)
	t.Cleanup(supervisor.close)
	return front, supervisor
}

func TestAnyRequestCrossesTheLinkUnchanged(t *testing.T) {
	front, supervisor := linked(t)
	rapid.Check(t, func(t *rapid.T) {
		sent := Request{Spec: rapid.Make[engine.Spec]().Draw(t, "spec"), Delivery: rapid.Make[console.Delivery]().Draw(t, "delivery"), Began: time.Unix(9, 9).UTC()}
		sent.Spec.Command, sent.Spec.Filter.Tail = append(sent.Spec.Command, "not \xff UTF-8\n"), new(0)
		front.send(order{Kind: orderRun, Request: &sent})
		if got := (<-supervisor.received).Request; got == nil || !reflect.DeepEqual(*got, sent) {
			t.Fatalf("got %+v", got)
		}
	})
}

func TestAReportKeepsItsZerosAndEmptyLists(t *testing.T) {
	front, supervisor := linked(t)
	sent := report.Unfinished(report.Problemf(envelope.Timeout, "a path with \xff"))
	sent.Stdout = &excerpt.Excerpt{}
	sent.Envelope.Data.ExitCode, sent.Envelope.Data.Progress = new(0), &envelope.Progress{Done: new(0.0)}
	sent.Envelope.Error.Diagnosis = &envelope.Diagnosis{Kind: envelope.KindListening, Ports: []int{}}
	supervisor.send(notice{Kind: noticeResult, Result: &engine.Result{Report: sent}})
	if got := (<-front.received).Result; got == nil || !reflect.DeepEqual(got.Report, sent) {
		t.Fatalf("got %+v", got)
	}
}

func TestAnotherVersionIsNotListenedTo(t *testing.T) {
	for name, greeting := range map[string]string{"a later one": string([]byte{linkVersion + 1, 0xa0}), "0.1.0": "run 1 \"true\" \"\" 110000000000 0 0\n"} {
		ours, theirs := net.Pipe()
		go func() {
			_, _ = theirs.Read(make([]byte, 1))
			_, _ = theirs.Write([]byte(greeting))
		}()
		l := newLink[notice, order](ours)
		l.listen()
		if _, heard := <-l.received; heard || l.greeted || !l.foreign {
			t.Errorf("%s: heard %v, greeted %v, foreign %v", name, heard, l.greeted, l.foreign)
		}
	}
}
