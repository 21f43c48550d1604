package run_test

import (
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/testkit"
	"github.com/timebox/timebox/run"
)

func TestAProgramThatDoesNotAnswerHoldsUpNeitherTheRunNorItsHost(t *testing.T) {
	program := filepath.Join(t.TempDir(), "true")
	if err := exec.Command("cp", "/bin/true", program).Run(); err != nil {
		t.Fatal(err)
	}
	testkit.Stall(t, program)
	e := checked(t, run.Run(t.Context(), run.Spec{Command: []string{program}, Timeout: 200 * time.Millisecond}), envelope.Timeout)
	runtime.GC() // It would wait for a thread that was left in an exec.
	if e.Data != nil || e.Error.Diagnosis.Kind != envelope.KindDisk {
		t.Errorf("the data is %v, and the diagnosis %v", e.Data, e.Error.Diagnosis)
	}
}
