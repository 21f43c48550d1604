package sys

import "time"

// BeforeBlocking works around a race in the runtime of Go 1.26. A thread that enters a blocking call just
// as the collector stops the world is missed, and every goroutine stands still until that call returns or
// a timer falls due. So each such call brings a timer of its own.
func BeforeBlocking() *time.Timer { return time.AfterFunc(50*time.Millisecond, func() {}) }
