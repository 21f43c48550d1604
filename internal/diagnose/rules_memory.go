package diagnose

import (
	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/units"
)

// Hog is the largest process of a tree that has passed its memory limit.
type Hog struct {
	Process inspect.Process
	Bytes   int64
}

// Finding returns what is known of the hog without its stack.
func (h Hog) Finding() *Finding {
	f := found(envelope.KindMemory, &h.Process)
	f.MemoryBytes = h.Bytes
	return f
}

func (h *History) findHog() *Finding {
	if h.Hog == nil {
		return nil
	}
	return h.Hog.Finding()
}

func memoryWording(f Finding) string { return "holding " + units.RoughSize(f.MemoryBytes) }

func memoryAdvice(_ Finding, s Situation) string {
	return s.Caller.Say("Look for what keeps allocating, or run fewer workers at once; if it needs that much, raise --max-memory.")
}
