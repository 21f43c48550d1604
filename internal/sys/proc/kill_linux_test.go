//go:build !standin

package proc

import (
	"os"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
)

const crowd = 1000

func startCrowd(b *testing.B, prefix string) *Tree {
	b.Helper()
	script := "for i in $(seq 1000); do " + prefix + " sleep 600 & done; wait"
	t, err := StartTree(Command{Args: []string{"sh", "-c", script}, Env: os.Environ(), Stdio: [3]ipc.File{0, 1, 2}, Placement: NewGroup}, true)
	if err != nil {
		b.Fatal(err)
	}
	for asleep := 0; asleep < crowd; {
		asleep = 0
		members, _ := t.Members()
		for _, p := range members {
			if p.Name == "sleep" && p.State == inspect.Sleeping {
				asleep++
			}
		}
	}
	return t
}

// BenchmarkKill compares Kill with one killpg of as many processes, each until the last is reaped.
func BenchmarkKill(b *testing.B) {
	for name, prefix := range map[string]string{"one group": "", "own sessions": "setsid"} {
		b.Run(name, func(b *testing.B) {
			var plain, ours time.Duration
			for b.Loop() {
				t, began := startCrowd(b, ""), time.Now()
				for _ = t.commandGroup().Signal(sys.Kill); !t.Empty(); {
					<-t.Changed()
				}
				plain += time.Since(began)
				t.Close()

				t, began = startCrowd(b, prefix), time.Now()
				if t.Kill(time.Now().Add(time.Minute)) != nil {
					b.Fatal("some survived")
				}
				ours += time.Since(began)
				t.Close()
			}
			b.ReportMetric(float64(ours)/float64(plain), "x-killpg")
			b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "ms/kill")
		})
	}
}
