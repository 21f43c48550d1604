//go:build !portable

package tree

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/spawn"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const crowd = 1000

func startCrowd(b *testing.B, prefix string) *Tree {
	b.Helper()
	script := "for i in $(seq 1000); do " + prefix + " sleep 600 & done; wait"
	t, err := Start(spawn.Command{Args: []string{"sh", "-c", script}, Env: os.Environ(), Stdio: [3]int{0, 1, 2}, Placement: spawn.NewGroup}, true)
	if err != nil {
		b.Fatal(err)
	}
	for asleep := 0; asleep < crowd; {
		asleep = 0
		for _, p := range t.Members() {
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
				for err := signalGroup(t.PID(), syscall.SIGKILL); err == nil; {
					_, err = syscall.Wait4(-1, nil, 0, nil)
				}
				plain += time.Since(began)
				t.Close()

				t, began = startCrowd(b, prefix), time.Now()
				if !t.Kill() {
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
