package attempts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/jobstore"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/text"
)

// locksVariable lists the tokens of the locks that a command runs within.
const locksVariable = "TIMEBOX_TURNS"

// namedLock is the gate of --lock, which lets one call with that name through at a time. It locks a file.
// The file names the holder, and is emptied when the holder lets go without having been killed.
type namedLock struct {
	name, path string
	token      string
	// within are the tokens of the calls that this one is nested in.
	within []string
	lock   *ipc.Lock
	holder atomic.Pointer[holder]
}

func locksDir() (string, error) {
	store, err := jobstore.Open()
	if err != nil {
		return "", err
	}
	return store.LocksDir()
}

func newNamedLock(policy Policy, env []string) (*namedLock, error) {
	dir, err := locksDir()
	l := &namedLock{name: policy.Lock, token: cmp.Or(policy.Token, rand.Text())}
	l.path = filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(l.name))))
	for _, entry := range env {
		if tokens, ok := strings.CutPrefix(entry, locksVariable+"="); ok {
			l.within = strings.Fields(tokens)
		}
	}
	return l, err
}

func reservationFile(dir, token string) string {
	return filepath.Join(dir, filepath.Base(token)+".guard")
}

// Reserve is for a front, which ends the tree if its supervisor is killed. Until release is called, no other
// call gets the policy's lock, even after that supervisor's death has freed the file.
func (p *Policy) Reserve() (release func()) {
	if p.Lock == "" {
		return func() {}
	}
	p.Token = rand.Text()
	dir, err := locksDir()
	if err != nil {
		return func() {} // Taking the lock will report that.
	}
	reservation, _ := ipc.CreateLock(reservationFile(dir, p.Token))
	return func() {
		_ = os.Remove(reservationFile(dir, p.Token))
		reservation.Close()
	}
}

func (l *namedLock) await(ctx context.Context) error {
	for pause := 5 * time.Millisecond; ; pause = min(pause*3/2, 50*time.Millisecond) {
		taken, err := l.try()
		if err != nil {
			return report.Problemf(envelope.Internal, "cannot take the lock %q: %v", l.name, err)
		} else if taken {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// try starts from the outermost file each time, since the holder that this call was nested in may be gone.
// The calls inside one holder take turns among themselves, at a file with one "+" more.
func (l *namedLock) try() (taken bool, err error) {
	for path := l.path; ; path += "+" {
		lock, err := ipc.OpenOrCreateLock(path)
		if err != nil {
			return false, err
		}
		err = lock.Try()
		other, named := holderOf(lock)
		if err == nil {
			return l.take(lock, path, other, named), nil
		}
		lock.Close()
		if !errors.Is(err, ipc.ErrLocked) {
			return false, err
		}
		if !named || !l.runsWithin(other) {
			l.holder.Store(&other)
			return false, nil
		}
	}
}

// take holds on to a file lock that it has just got, unless a killed holder's tree or a nested call is still at work.
func (l *namedLock) take(lock *ipc.Lock, path string, other holder, named bool) bool {
	blocked := named && ipc.IsLocked(reservationFile(filepath.Dir(path), other.Token))
	if !blocked {
		other, blocked = l.nestedHolder(path)
	}
	if blocked {
		lock.Close()
		l.holder.Store(&other)
		return false
	}
	l.lock = lock
	l.announce(os.Getpid(), "timebox", false)
	// An outsider that has taken an outer file since must either have seen that announcement, or be seen now.
	for outer := l.path; outer != path; outer += "+" {
		h, holds := holderAt(outer)
		if !holds || !l.runsWithin(h) {
			l.unlock()
			return false
		}
	}
	return true
}

// variable returns the entry for the command's environment.
func (l *namedLock) variable() string {
	return locksVariable + "=" + strings.Join(append(slices.Clone(l.within), l.token), " ")
}

// announce names the holder to those who wait. A dedicated process is the root, since it adopts the command's orphans.
func (l *namedLock) announce(pid int, program string, dedicated bool) {
	h := holder{Token: l.token, PID: pid, Program: text.ClipName(text.OneLine(program), 80)}
	if pid != os.Getpid() {
		h.Root = pid
		if dedicated {
			h.Root = os.Getpid()
		}
		root, _ := inspect.Get(h.Root)
		h.Start = root.Start
	}
	content, _ := json.Marshal(h) // Text and numbers always encode.
	l.lock.SetContent(content)
}

// give may be called for a nil lock, or one that was not taken.
func (l *namedLock) give() {
	if l == nil {
		return
	}
	_ = os.Remove(reservationFile(filepath.Dir(l.path), l.token)) // Its maker may have been killed.
	l.unlock()
}

func (l *namedLock) unlock() {
	if l.lock != nil {
		l.lock.SetContent(nil)
		l.lock.Close()
		l.lock = nil
	}
}

func (l *namedLock) wait() wait {
	w := wait{
		fmt.Sprintf("waiting for the lock %q", text.Clip(l.name, 80)), envelope.Diagnosis{Kind: envelope.KindLock},
	}
	if h := l.holder.Load(); h != nil && h.PID != 0 {
		w.diagnosis.HolderPID, w.diagnosis.HolderProgram = h.PID, text.OneLine(h.Program)
		w.doing += ", held by " + text.Process(w.diagnosis.HolderProgram, h.PID)
	}
	return w
}

func (l *namedLock) problem(limit envelope.Code, length time.Duration) *envelope.Error {
	return l.wait().outlasted(limit, length, "Call again with a longer limit, or once the holder has ended.")
}
