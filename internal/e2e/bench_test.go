//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func BenchmarkList(b *testing.B) {
	for _, records := range []int{100, 1000} {
		b.Run(fmt.Sprint(records), func(b *testing.B) {
			box := newBox(b)
			for i := range records {
				must(b, os.CopyFS(box.path(fmt.Sprint(".state/jobs/r", i)), os.DirFS("../../testdata/records/v1/sample")))
			}
			box.run("proc", "list").is("data.total_count", records)
			for b.Loop() {
				box.timebox("proc", "list").start().wait()
			}
		})
	}
}

// BenchmarkLiveJobs lists 200 live jobs, and reports the CPU that their supervisors use while idle.
func BenchmarkLiveJobs(b *testing.B) {
	needLinuxBackEnd(b)
	box := newBox(b)
	for range 200 {
		box.run("--background", "--ready-pattern", "up", "sh", "-c", "echo $PPID >>supervisors; echo up; exec sleep 600").ok()
	}
	box.run("proc", "list").is("data.active_count", 200)
	for b.Loop() {
		box.timebox("proc", "list").start().wait()
	}
	used := func() (nanoseconds int) {
		for pid := range strings.FieldsSeq(box.read("supervisors")) {
			threads, _ := filepath.Glob("/proc/" + pid + "/task/*/schedstat")
			for _, thread := range threads {
				content, err := os.ReadFile(thread)
				must(b, err)
				nanoseconds += parseInt(b, strings.Fields(string(content))[0])
			}
		}
		return nanoseconds
	}
	before := used()
	time.Sleep(10 * time.Second)
	b.ReportMetric(float64(used()-before)/10/200, "idle-ns/s/job")
}

// BenchmarkKillDelay reports how late the first signal reaches a tree that is costly to look at.
// The crowd ignores TERM, so that its dying does not keep the witness from the CPU.
func BenchmarkKillDelay(b *testing.B) {
	needLinuxBackEnd(b)
	for name, crowd := range map[string]string{
		"1000 processes": "(trap '' TERM; for i in $(seq 1000); do sleep 600 & done; wait) &",
		"5000 sockets": `ulimit -n 6000; python3 -c 'import socket, time
s = socket.create_server(("127.0.0.1", 0)); held = [(socket.create_connection(s.getsockname()), s.accept()) for _ in range(2500)]; time.sleep(600)' &`,
	} {
		b.Run(name, func(b *testing.B) {
			box, worst := newBox(b), 0
			for b.Loop() {
				r := box.run("-k", "0.3", "4", "bash", "-c", "trap 'echo $(( ${EPOCHREALTIME/./} / 1000 - TIMEBOX_DEADLINE_MS )); exit' TERM; "+crowd+"\nwait")
				if kind := r.Get("error.diagnosis.kind").Str; kind != "sleeping" && kind != "listening" {
					b.Error(r.Get("error.message").Str)
				}
				worst = max(worst, parseInt(b, r.Get("data.stdout").Str))
			}
			b.ReportMetric(float64(worst), "worst-ms-late")
		})
	}
}
