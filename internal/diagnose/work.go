package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/stack/survey"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// Shares of one core. A sleep loop stays under the first, and a process that restarts after each
// failed attempt under the last.
const (
	someWork  = 0.05
	realWork  = 0.12
	busyWork  = 0.3
	heavyWork = 0.5
)

const (
	// cpuWindow is long enough for the kernel's 10 ms ticks to mean something.
	cpuWindow = 200 * time.Millisecond
	// minCPU is above what rounding to ticks can add.
	minCPU = 30 * time.Millisecond
)

func (s *Sample) cpu() time.Duration {
	total := s.ReapedCPU
	for i := range s.Processes {
		total += s.Processes[i].CPU
	}
	return total
}

// cpuShare is the share of a core that the tree used, or wanted, of late. It is 0 if that work
// had already stopped by the previous sample.
func (h *History) cpuShare() float64 {
	now, previous := h.last(), h.before(40*time.Millisecond)
	if now.cpu() <= previous.cpu() && runnableShare(previous, now) < heavyWork {
		return 0
	}
	earlier := h.before(cpuWindow)
	share := 0.0
	if used := now.cpu() - earlier.cpu(); used >= minCPU {
		share = float64(used) / float64(now.At-earlier.At+1)
	}
	// On a loaded machine a working process gets few ticks, but it is always in the queue.
	if wanted := runnableShare(earlier, now); wanted >= heavyWork {
		return max(share, wanted)
	}
	if len(h.samples) >= 3 &&
		!slices.ContainsFunc(h.samples[len(h.samples)-3:], func(s Sample) bool { return !anyRunning(&s) }) {
		return max(share, busyWork)
	}
	return share
}

func anyRunning(s *Sample) bool {
	return slices.ContainsFunc(s.Processes, func(p inspect.Process) bool { return isRunning(&p) })
}

func isRunning(p *inspect.Process) bool {
	return p.State == inspect.Running || slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
		return t.State == inspect.Running && !survey.IsHousekeeping(p, &t)
	})
}

// runnableShare is the largest share of the time for which one thread ran or wanted to.
func runnableShare(earlier, now *Sample) float64 {
	var most time.Duration
	pairs(earlier, now, func(before, p *inspect.Process) {
		for i := range p.Threads {
			t := &p.Threads[i]
			if was := threadByID(before, t.ID); was != nil && !survey.IsHousekeeping(p, t) {
				most = max(most, t.Runnable-was.Runnable)
			} else if was == nil && t.State == inspect.Running {
				most = max(most, t.Runnable)
			}
		}
	})
	return min(1, float64(most)/float64(now.At-earlier.At+1))
}

func anyWoke(earlier, now *Sample) (woke bool) {
	pairs(earlier, now, func(before, p *inspect.Process) {
		woke = woke || before == nil || len(before.Threads) != len(p.Threads) ||
			slices.ContainsFunc(p.Threads, func(t inspect.Thread) bool {
				was := threadByID(before, t.ID)
				return was == nil || was.Wakeups != t.Wakeups
			})
	})
	return woke || len(earlier.Processes) != len(now.Processes)
}

// busiest returns the process that used the most CPU of late, preferring one that is running.
func (h *History) busiest() *inspect.Process {
	var best *inspect.Process
	most := time.Duration(-1)
	pairs(h.before(cpuWindow), h.last(), func(before, p *inspect.Process) {
		used := p.CPU
		if before != nil {
			used -= before.CPU
		}
		if isRunning(p) {
			used += time.Hour
		}
		if used >= most {
			best, most = p, used
		}
	})
	return best
}

// fileTraffic reports whether the tree read or wrote between two samples, beyond its own output, the given
// bytes of housekeeping, pings, and the tiny writes with which event loops wake themselves.
func fileTraffic(earlier, now *Sample, housekeeping int64) bool {
	const noise = 512
	pingers, maxPings := pingersIn(now), uint64(128*((now.At-earlier.At).Seconds()+1))
	output := now.Bytes - earlier.Bytes
	minRead := uint64(16<<10*(now.At-earlier.At).Seconds()) + 4096
	moved, written := false, int64(0)
	pairs(earlier, now, func(before, p *inspect.Process) {
		if p.IO == nil {
			return
		}
		was := inspect.IO{}
		if before != nil && before.IO != nil {
			was = *before.IO
			// A reaped child's reads are added to its parent's, and every exec reads libraries.
			sameChildren := before.ChildFaults == p.ChildFaults
			moved = moved || p.IO.Storage != was.Storage || offsetMoved(before, p) ||
				sameChildren && p.IO.ReadBytes-was.ReadBytes >= minRead
		}
		bytes, calls := p.IO.WriteBytes-was.WriteBytes, p.IO.WriteCalls-was.WriteCalls
		wakeups := p.ThreadCount > 1 && (bytes == calls || bytes == 8*calls)
		pings := pingers[p.PID] && bytes <= maxPings
		if !wakeups && !pings {
			written += int64(bytes)
		}
	})
	written -= housekeeping
	// Output is counted a moment after it is written, so the two sums can differ by a little.
	return moved || written > 0 && output == 0 || written > output+noise
}

// pingersIn returns the pids of resident compilers and of their hosts, which ping each other while idle.
func pingersIn(s *Sample) map[int]bool {
	pids := map[int]bool{}
	for i := range s.Processes {
		if p := &s.Processes[i]; node.IsCompiler(p) {
			pids[p.PID], pids[p.Parent] = true, true
		}
	}
	return pids
}

func offsetMoved(before, p *inspect.Process) bool {
	return slices.ContainsFunc(p.Files, func(f inspect.File) bool {
		was := before.File(f.FD)
		return f.Kind == inspect.FileRegular && f.Offset != 0 &&
			(was == nil || was.Path != f.Path || was.Offset != f.Offset)
	})
}
