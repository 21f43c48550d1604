//go:build unix

package attempts

import (
	"os"
	"testing"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/heartbeat"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/sys/ipc"
)

func TestNoAttemptStartsWhileTheCallIsSuspended(t *testing.T) {
	started := make(chan *Series, 1)
	host := Host{Host: engine.Host{Began: time.Now(), Env: os.Environ(), Stdin: ipc.NoFile}, OnRetry: func(heartbeat.Beat) { (<-started).Suspend() }}
	c, err := Start(engine.Spec{Command: []string{"false"}, Timeout: time.Second, Budget: 1024}, Policy{Attempts: 3, RetryOn: RetryOn{Causes: AnyCause}}, host)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	started <- c
	e := c.Wait().Report.Envelope
	if e.Meta.Attempts != 1 || len(e.Warnings) != 1 || e.Warnings[0].Code != envelope.WarnNotRetried {
		t.Errorf("%d attempts, with the warnings %v", e.Meta.Attempts, e.Warnings)
	}
}
