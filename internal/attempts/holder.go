package attempts

import (
	"encoding/json"
	"os"
	"slices"

	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// holder is the content of a lock's file. Fields may be added, since releases share it.
type holder struct {
	Token string `json:"token"`
	// These are the command's, or until that has started timebox's own.
	PID     int    `json:"pid"`
	Program string `json:"program"`
	// Root and its Start name the process whose descendants run within the lock, if there is one yet.
	Root  int    `json:"root"`
	Start uint64 `json:"start"`
}

func holderOf(lock *ipc.Lock) (h holder, named bool) {
	err := json.Unmarshal(lock.Content(), &h)
	return h, err == nil
}

func holderAt(path string) (h holder, holds bool) {
	lock, err := ipc.OpenLock(path)
	if err != nil {
		return h, false
	}
	h, named := holderOf(lock)
	lock.Close()
	return h, named && ipc.IsLocked(path)
}

// nestedHolder finds a call, such as a job, that was nested in an earlier holder of path and has outlived that.
func (l *namedLock) nestedHolder(path string) (holder, bool) {
	for path += "+"; ; path += "+" {
		_, err := os.Lstat(path)
		if err != nil {
			return holder{}, false
		}
		h, holds := holderAt(path)
		if holds && !l.runsWithin(h) {
			return h, true
		}
	}
}

// runsWithin goes by the environment or, since some runners clear that, by this process's ancestors.
func (l *namedLock) runsWithin(h holder) bool {
	if slices.Contains(l.within, h.Token) {
		return true
	}
	for pid := os.Getpid(); pid > 1 && h.Start != 0; {
		p, ok := inspect.Get(pid)
		if !ok || p.Start < h.Start {
			return false
		} else if p.PID == h.Root && p.Start == h.Start {
			return true
		}
		pid = p.Parent
	}
	return false
}
