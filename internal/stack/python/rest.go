package python

import (
	"context"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys"
)

// ReadRest tells the handler for INT that Python or asyncio.run has set from one of the program's. Python has no
// timer that its threads' system calls do not show.
func ReadRest(ctx context.Context, target stack.Target) (rest stack.Rest, err error) {
	image := interpreterImage(target)
	if image == "" {
		return rest, stack.ErrOtherRuntime
	}
	python, err := identify(remote.NewSnapshot(ctx, target), target, image)
	if err != nil {
		return rest, err
	}
	h := newHeap(remote.NewCache(ctx, target), python, nil)
	if slices.Contains([]string{"builtin_function_or_method", "functools.partial"},
		h.typeName(h.interruptHandler(target, image))) {
		rest.Routine = func(sig sys.Signal) bool { return sig == sys.Interrupt }
	}
	return rest, ctx.Err()
}

// interruptHandler finds the signal module's table in the interpreter's data, and returns its object for INT, or 0. The
// table has a flag and an object for each signal. KILL and STOP always have the default, and PIPE and XFSZ are ignored.
func (h *heap) interruptHandler(target stack.Target, image string) uint64 {
	const entrySize, maxData = 16, 8 << 20
	const interrupt, kill, pipe, stop, fileSize = 2, 9, 13, 19, 25
	mappings := target.Mappings()
	for i, m := range mappings {
		// The part of its data that starts as zeros follows in a mapping without a name.
		isData := m.Path == image || m.Path == "" && i > 0 && mappings[i-1].Path == image
		for c := h.At(m.Start); isData && m.Writable && c.Before(min(m.End, m.Start+maxData)); {
			ofKill := c.Position()
			byDefault := c.U64()
			handler := func(signal int) uint64 { return h.Word(ofKill + uint64((signal-kill)*entrySize)) }
			if byDefault == 0 || handler(stop) != byDefault ||
				handler(pipe) == byDefault || handler(pipe) != handler(fileSize) {
				continue
			}
			if h.typeName(byDefault) == "int" && h.typeName(handler(pipe)) == "int" &&
				h.Word(ofKill-remote.WordSize)<<32 == 0 {
				return handler(interrupt)
			}
		}
	}
	return 0
}
