//go:build !standin

package inspect

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxThreads bounds the cost of one process. ThreadCount shows when some are missing.
const maxThreads = 512

func readThreads(p *Process) {
	ids := []int{p.PID}
	if p.ThreadCount > 1 {
		ids, _ = numbersIn(procDir(p.PID) + "task")
	}
	for _, id := range ids[:min(len(ids), maxThreads)] {
		dir := procDir(p.PID) + "task/" + strconv.Itoa(id) + "/"
		t := Thread{ID: id, Name: p.Name, State: p.State}
		if p.ThreadCount > 1 {
			stat, ok := parseStat(readFile(dir + "stat"))
			if !ok || stat.Exiting {
				continue
			}
			t.Name, t.State = stat.Name, stat.State
		}
		if offered().wakeups {
			readTimes(&t, dir)
		}
		readCall(p, &t, dir)
		p.Threads = append(p.Threads, t)
	}
	// One that has ended since it was listed shows no call, which is not a wait of an unknown kind.
	showsCall := slices.ContainsFunc(p.Threads, func(t Thread) bool {
		return t.Call != CallHidden && t.Call != CallOther
	})
	if !showsCall && !p.Hidden && !stillAlive(p) {
		p.Exiting = true
	}
}

func readTimes(t *Thread, dir string) {
	if times := strings.Fields(readFile(dir + "schedstat")); len(times) == 3 {
		t.Runnable, t.Wakeups = time.Duration(number(times[0])+number(times[1])), number(times[2])
	}
}
