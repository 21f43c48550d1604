package java

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const maxDump = 4 << 20

// jvm is a process that may be asked.
type jvm struct {
	process  *inspect.Process
	status   inspect.Status
	counters counters
}

func (vm *jvm) socket() string {
	return fmt.Sprintf("%s/.java_pid%d", vm.status.Temporary, vm.status.InnerPID)
}

func (vm *jvm) hasSocket() bool {
	_, err := os.Lstat(vm.socket())
	return !errors.Is(err, fs.ErrNotExist)
}

func (vm *jvm) threadDump(ctx context.Context, quit func() error) (string, error) {
	if !vm.hasSocket() {
		err := vm.openSocket(ctx, quit)
		if err != nil {
			return "", err
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", vm.socket())
	if err != nil {
		return "", err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()

	// Anyone can put a socket into /tmp.
	peer, err := inspect.PeerPID(conn.(*net.UnixConn))
	if err != nil {
		return "", err
	}
	if peer != vm.process.PID {
		return "", errors.New("its socket belongs to another process")
	}
	_, err = io.WriteString(conn, "1\x00threaddump\x00\x00\x00\x00")
	if err != nil {
		return "", err
	}
	var reply strings.Builder
	_, err = io.Copy(&reply, io.LimitReader(conn, maxDump+1))
	text, succeeded := strings.CutPrefix(reply.String(), "0\n")
	switch {
	case err != nil:
		return "", errors.Join(ctx.Err(), err)
	case reply.Len() > maxDump:
		return "", errors.New("its threads are too many")
	case !succeeded:
		return "", errors.New("it refused")
	}
	return text, nil
}

// openSocket has the JVM start its listener. A QUIT that does not do that prints a dump among the
// program's output, or kills it, so everything that could go wrong is ruled out first.
func (vm *jvm) openSocket(ctx context.Context, quit func() error) error {
	hasListener := slices.ContainsFunc(vm.process.Threads, func(t inspect.Thread) bool {
		return strings.HasSuffix(t.Name, "Attach Listener")
	})
	_, unseen := os.Lstat(vm.status.Temporary + vm.counters.file)
	switch {
	case quit == nil:
		return errors.New("it has no socket, and must not be disturbed")
	case !vm.counters.attachable:
		return errors.New("it does not show that attaching is enabled")
	case !vm.counters.started || !vm.status.Caught.Has(sys.Quit):
		return errors.New("it is not ready for QUIT")
	case hasListener:
		return errors.New("its socket has been removed")
	case unseen != nil:
		return fmt.Errorf("its temporary folder is out of sight: %w", unseen)
	case ctx.Err() != nil:
		return ctx.Err()
	}
	trigger, err := createTrigger(vm.status)
	if errors.Is(err, fs.ErrExist) {
		// Someone else is attaching, and a second QUIT would find the listener running.
		return stack.Poll(ctx, vm.hasSocket)
	}
	if err != nil {
		return err
	}
	if !vm.hasSocket() {
		err = quit()
	}
	if err != nil {
		trigger.remove()
		return err
	}
	_, err = stack.Errand(ctx, func(lasting context.Context) (struct{}, error) {
		// The file has to stay for as long as the JVM may still act on the signal.
		err := stack.Poll(lasting, func() bool { return vm.hasSocket() || vm.hasEnded() })
		if err == nil {
			trigger.remove()
		} else {
			trigger.abandon()
		}
		return struct{}{}, err
	})
	return err
}

func (vm *jvm) hasEnded() bool {
	_, err := inspect.ReadStatus(vm.process)
	return errors.Is(err, os.ErrProcessDone)
}
