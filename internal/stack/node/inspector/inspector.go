// Package inspector asks a Node process for its stack through its inspector.
//
// While that is open, any local user can run code in the process, and opening it adds notices to the process's
// stderr. So this reader is only for a Node whose memory cannot be read, and for those who ask for it.
package inspector

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/node"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// How long one process may take to open its inspector, and to be done.
const (
	openTimeout = 400 * time.Millisecond
	timeout     = time.Second
)

// portLock is held during a reading, since all processes want the same port.
var portLock = make(chan struct{}, 1)

// Reader makes a stack.Reader for one process. It sends that USR1 by calling wake; if that is nil,
// only an inspector that is already open is used. Readings that are started together take turns.
func Reader(wake func() error) stack.Reader {
	return func(ctx context.Context, target stack.Target) (*stack.Dump, error) {
		if node.Image(ctx, target) == "" {
			return nil, stack.ErrOtherRuntime
		}
		select {
		case portLock <- struct{}{}:
			defer func() { <-portLock }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		found, err := ask(ctx, target.Process(), wake)
		if err != nil {
			return nil, fmt.Errorf("asking Node's inspector: %w", err)
		}
		return explain(found, target), nil
	}
}

func ask(ctx context.Context, process *inspect.Process, wake func() error) (finding, error) {
	status, err := inspect.ReadStatus(process)
	if err != nil {
		return finding{}, err
	}
	before, err := inspect.ListeningAddresses(process.PID)
	if err != nil {
		return finding{}, err
	}
	arguments := inspect.Arguments(process.PID)
	wanted := parseOptions(append(strings.Fields(inspect.InitialVariable(process.PID, "NODE_OPTIONS")), arguments...))
	open := slices.IndexFunc(before, wanted.is)
	switch {
	case open >= 0 && wanted.port != anyPort:
		return visit(ctx, before[open], process.PID, leaveOpen)
	case wake == nil:
		return finding{}, errors.New("it is closed, and the process must not be disturbed")
	case arguments == nil || wanted.exposed:
		return finding{}, errors.New("it might listen beyond this machine")
	case !status.Caught.Has(sys.User1):
		return finding{}, errors.New("the process does not catch USR1")
	case wanted.isTaken():
		return finding{}, fmt.Errorf("its port, %d, is taken", wanted.port)
	case ctx.Err() != nil:
		return finding{}, ctx.Err()
	}
	err = wake()
	if err != nil {
		return finding{}, err
	}
	isInspector := func(address netip.AddrPort) bool { return wanted.is(address) && !slices.Contains(before, address) }
	return visitOnceOpen(ctx, process.PID, isInspector)
}

// visitOnceOpen closes the inspector even if that opens after the caller has given up, as it does
// when the process is inside a call such as execSync.
func visitOnceOpen(ctx context.Context, pid int, isInspector func(netip.AddrPort) bool) (finding, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	opening := time.AfterFunc(openTimeout, func() { giveUp(errors.New("it did not open in time")) })
	return stack.Errand(ctx, func(lasting context.Context) (finding, error) {
		var address netip.AddrPort
		var gone error
		err := stack.Poll(lasting, func() bool {
			var addresses []netip.AddrPort
			addresses, gone = inspect.ListeningAddresses(pid)
			i := slices.IndexFunc(addresses, isInspector)
			if i >= 0 {
				address = addresses[i]
			}
			return i >= 0 || gone != nil
		})
		opening.Stop()
		err = errors.Join(err, gone)
		if err != nil {
			return finding{}, err
		}
		return visit(lasting, address, pid, closeAfter)
	})
}
