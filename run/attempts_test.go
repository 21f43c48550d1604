//go:build unix

package run_test

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/run"
)

func TestRetriesReportEachAttempt(t *testing.T) {
	var kinds []run.EventKind
	e := checked(t, run.Run(t.Context(), run.Spec{
		Command: []string{"sh", "-c", "[ $TIMEBOX_ATTEMPT = 2 ]"}, Retries: 3, RetryDelay: run.Never,
		OnEvent: func(event run.Event) { kinds = append(kinds, event.Kind) },
	}), "")
	if e.Meta.Attempts != 2 || !slices.Equal(kinds, []run.EventKind{run.Started, run.Heartbeat, run.Started}) {
		t.Errorf("%d attempts, with the events %v", e.Meta.Attempts, kinds)
	}
}

func TestWaitForNeedsNoCommand(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	spec := run.Spec{WaitFor: []string{listener.Addr().String()}}
	checked(t, run.Run(t.Context(), spec), "")
	listener.Close()
	spec.Timeout = 100 * time.Millisecond
	var failure error = checked(t, run.Run(t.Context(), spec), envelope.NotReady).Error
	if _, ok := errors.AsType[*envelope.Error](failure); !ok || failure.Error()[:20] != "NOT_READY: not ready" {
		t.Errorf("the error is %v", failure)
	}
}

func TestRunsOfOneProgramTakeTurns(t *testing.T) {
	t.Setenv("TIMEBOX_STATE_DIR", t.TempDir())
	var second envelope.Envelope
	ctx, cancel := context.WithCancel(t.Context())
	checked(t, run.Run(ctx, run.Spec{Command: []string{"sleep", "600"}, Lock: "db", OnEvent: func(run.Event) {
		second = run.Run(t.Context(), run.Spec{Command: []string{"true"}, Lock: "db", Timeout: 100 * time.Millisecond})
		cancel()
	}}), envelope.Cancelled)
	if checked(t, second, envelope.Timeout).Error.Diagnosis.HolderProgram != "sleep" {
		t.Errorf("the diagnosis is %+v", second.Error.Diagnosis)
	}
	checked(t, run.Run(t.Context(), run.Spec{Command: []string{"true"}, Lock: "db"}), "")
}
