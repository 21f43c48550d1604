//go:build !standin

package inspect

import (
	"encoding/binary"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// call is a system call in progress.
type call struct {
	process *Process
	thread  *Thread
	args    [6]uint64
	// emptyEpoll means that it waits on an epoll descriptor for which the system lists nothing.
	emptyEpoll bool
}

func readCall(p *Process, t *Thread, dir string) {
	fields := strings.Fields(readFile(dir + "syscall"))
	if len(fields) == 0 {
		t.Call = callByChannel(readFile(dir + "wchan"))
		return
	}
	t.Call = CallOther
	if fields[0] == "running" && t.State == Sleeping {
		t.State = Running // It has woken since it was listed.
	}
	if len(fields) < 7 {
		return // It is running, or blocked outside a system call.
	}
	c := call{process: p, thread: t}
	for i := range c.args {
		c.args[i] = number(fields[i+1])
	}
	c.classify(number(fields[0]))
}

// classify fills in the thread from the call with that number.
func (c *call) classify(n uint64) {
	p, t := c.process, c.thread
	t.Call = CallOther
	if !c.decode(n) && !c.decodeLegacy(n) {
		// This covers open, and a sleep that was restarted after a stop.
		if byChannel := callByChannel(readFile(threadDir(p.PID, t.ID) + "wchan")); byChannel != CallHidden {
			t.Call = byChannel
		}
	}
	for _, wait := range t.Waits {
		markKind(p.PID, p.File(wait.FD))
	}
}

// callByChannel knows the few kernel wait channels that have only one meaning.
func callByChannel(channel string) Call {
	switch channel {
	case "hrtimer_nanosleep", "do_nanosleep":
		return CallSleep
	case "do_wait", "kernel_wait4":
		return CallChild
	case "wait_for_partner", "fifo_open":
		return CallOpenFIFO
	}
	return CallHidden
}

func (c *call) decode(n uint64) bool {
	switch n {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_RECVFROM, unix.SYS_RECVMSG,
		unix.SYS_RECVMMSG, unix.SYS_ACCEPT, unix.SYS_ACCEPT4:
		c.onDescriptor(CallRead, c.args[0])
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_SENDTO, unix.SYS_SENDMSG, unix.SYS_SENDFILE, unix.SYS_VMSPLICE:
		c.onDescriptor(CallWrite, c.args[0])
	case unix.SYS_SPLICE:
		c.splice(c.args[0], c.args[2])
	case unix.SYS_TEE:
		c.splice(c.args[0], c.args[1])
	case unix.SYS_CONNECT:
		c.onDescriptor(CallConnect, c.args[0])
	case unix.SYS_IOCTL:
		c.onDescriptor(CallIoctl, c.args[0])
	case unix.SYS_FLOCK:
		c.onDescriptor(CallLock, c.args[0])
	case unix.SYS_FCNTL:
		if command := int32(c.args[1]); command == unix.F_SETLKW || command == unix.F_OFD_SETLKW {
			c.onDescriptor(CallLock, c.args[0])
		}
	case unix.SYS_NANOSLEEP:
		c.thread.Call = CallSleep
		c.timeoutAt(c.args[0], time.Nanosecond)
	case unix.SYS_CLOCK_NANOSLEEP:
		c.thread.Call = CallSleep
		c.timeoutAt(c.args[2], time.Nanosecond)
		if c.args[1]&unix.TIMER_ABSTIME != 0 {
			c.countFromNow(int32(c.args[0]))
		}
	case unix.SYS_RT_SIGSUSPEND, unix.SYS_WAIT4, unix.SYS_WAITID:
		c.thread.Call = CallChild
	case unix.SYS_RT_SIGTIMEDWAIT:
		c.thread.Call, c.thread.Unlisted = CallChild, true
	case unix.SYS_FUTEX:
		c.futex()
	case unix.SYS_PPOLL:
		c.poll()
		c.timeoutAt(c.args[2], time.Nanosecond)
	case unix.SYS_PSELECT6:
		c.selectSets()
		c.timeoutAt(c.args[4], time.Nanosecond)
	case unix.SYS_EPOLL_PWAIT:
		c.epoll(int(int32(c.args[0])))
		c.timeoutMS(c.args[3])
	case unix.SYS_EPOLL_PWAIT2:
		c.epoll(int(int32(c.args[0])))
		c.timeoutAt(c.args[3], time.Nanosecond)
	default:
		return false
	}
	return true
}

func (c *call) onDescriptor(class Call, fd uint64) {
	c.thread.Call, c.thread.Waits = class, []Wait{{FD: int(int32(fd)), Write: class == CallWrite}}
}

func (c *call) timeoutMS(arg uint64) {
	if ms := int32(arg); ms >= 0 {
		c.thread.Timed, c.thread.Timeout = true, time.Duration(ms)*time.Millisecond
	}
}

// timeoutAt reads a timespec or a timeval.
func (c *call) timeoutAt(address uint64, fraction time.Duration) {
	c.thread.Timed = address != 0
	if !c.thread.Timed {
		return
	}
	if raw := readMemory(c.process.PID, address, 16); len(raw) == 16 {
		const longest = 1 << 32
		seconds := min(binary.NativeEndian.Uint64(raw), longest)
		c.thread.Timeout = time.Duration(seconds)*time.Second +
			time.Duration(binary.NativeEndian.Uint64(raw[8:]))*fraction
	}
}

// countFromNow is for a timeout that is a time by the given clock.
func (c *call) countFromNow(clock int32) {
	now := clockTime(clock)
	if c.thread.Timeout = max(0, c.thread.Timeout-now); now < 0 {
		c.thread.Timeout = 0
	}
}

func (c *call) futex() {
	const operationMask, wait, waitBitset, private, realtimeClock = 0x7f, 0, 9, 0x80, 0x100
	c.thread.Call = CallFutex
	if c.args[1]&private == 0 {
		c.thread.PublicFutex = c.args[0]
	}
	c.timeoutAt(c.args[3], time.Nanosecond)
	switch operation := c.args[1] & operationMask; {
	case operation == waitBitset && c.args[1]&realtimeClock != 0:
		c.countFromNow(unix.CLOCK_REALTIME)
	case operation == waitBitset:
		c.countFromNow(unix.CLOCK_MONOTONIC)
	case operation != wait:
		c.thread.Timeout = 0
	}
}

// maxWaits bounds what is read of a poll array or a select set.
const maxWaits = 16384

func (c *call) poll() {
	c.thread.Call, c.thread.Unlisted = CallPoll, c.args[1] > maxWaits
	const entry = 8
	size := int(min(c.args[1], maxWaits)) * entry
	raw := readMemory(c.process.PID, c.args[0], size)
	if len(raw) < size {
		c.thread.Call = CallHidden
	}
	for ; len(raw) >= entry; raw = raw[entry:] {
		c.waitOn(int(int32(binary.NativeEndian.Uint32(raw))), uint64(binary.NativeEndian.Uint16(raw[4:])))
	}
}

func (c *call) selectSets() {
	c.thread.Call, c.thread.Unlisted = CallPoll, uint32(c.args[0]) > maxWaits
	count := int(min(uint64(uint32(c.args[0])), maxWaits))
	for i, events := range []uint64{unix.POLLIN, unix.POLLOUT, unix.POLLPRI} {
		if c.args[i+1] == 0 {
			continue
		}
		set := readMemory(c.process.PID, c.args[i+1], (count+7)/8)
		if len(set)*8 < count {
			c.thread.Call = CallHidden
			return
		}
		for fd := range count {
			if set[fd/8]&(1<<(fd%8)) != 0 {
				c.waitOn(fd, events)
			}
		}
	}
}

func (c *call) epoll(fd int) {
	info := fdInfo(c.process.PID, fd)
	c.thread.Call, c.emptyEpoll = CallPoll, !strings.Contains(info, "tfd:")
	c.thread.Unlisted = c.thread.Unlisted || c.emptyEpoll
	for line := range strings.Lines(info) {
		if fields := strings.Fields(line); len(fields) >= 4 && fields[0] == "tfd:" {
			c.addWait(int(number(fields[1])), hexNumber(fields[3]))
		}
	}
}

// waitOn also looks through an epoll descriptor that is itself polled.
func (c *call) waitOn(fd int, events uint64) {
	if file := c.process.File(fd); file != nil && file.Kind == FileEpoll {
		c.epoll(fd)
		return
	}
	c.addWait(fd, events)
}

// addWait takes poll or epoll events, which share their bits.
func (c *call) addWait(fd int, events uint64) {
	if fd >= 0 && events&(unix.POLLIN|unix.POLLOUT) != 0 {
		standing := events&unix.EPOLLET != 0 && events&unix.POLLOUT != 0
		c.thread.Waits = append(c.thread.Waits,
			Wait{FD: fd, Write: events&unix.POLLOUT != 0 && !standing, Standing: standing})
	} else if fd >= 0 {
		c.thread.Unlisted = true
	}
}
