//go:build !linux || standin

package inspect

import "context"

// RevealCalls has nothing to add, since no thread can be stopped here.
func RevealCalls(_ context.Context, snapshot Snapshot) (Snapshot, bool) { return snapshot, false }
