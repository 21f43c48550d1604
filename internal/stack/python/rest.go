package python

import (
	"context"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys"
)

// ReadRest only checks the version. Python has no timer that its threads' system calls do not show, and always catches INT.
func ReadRest(ctx context.Context, target stack.Target) (stack.Rest, error) {
	image := interpreterImage(target)
	if image == "" {
		return stack.Rest{}, stack.ErrOtherRuntime
	}
	_, err := identify(remote.NewSnapshot(ctx, target), target, image)
	return stack.Rest{Routine: func(sig sys.Signal) bool { return sig == sys.Interrupt }}, err
}
