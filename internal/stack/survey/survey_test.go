package survey

import (
	"context"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
)

func TestAPanicOfAReaderIsAnError(t *testing.T) {
	other := func(context.Context, stack.Target) (*stack.Dump, error) { return nil, stack.ErrOtherRuntime }
	faulty := func(context.Context, stack.Target) (*stack.Dump, error) { panic("out of range") }
	dump, err := readWith(t.Context(), nil, other, faulty)
	if dump != nil || err == nil || err.Error() != "a reader of stacks failed: out of range" {
		t.Errorf("got %v, %v", dump, err)
	}
}

func TestAnAbandonedReaderSendsNoSignal(t *testing.T) {
	sent := 0
	ctx, abandon := context.WithCancel(t.Context())
	send := Access{Signal: func(sys.Signal) error { sent++; return nil }}.sender(ctx, sys.Quit)
	inTime := send()
	abandon()
	if late := send(); inTime != nil || late == nil || sent != 1 {
		t.Errorf("sent %d, with %v and %v", sent, inTime, late)
	}
}
