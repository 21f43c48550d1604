//go:build !standin

package inspect

import (
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// blockingPair returns a pipe's read and write end, or two connected sockets, which Go's poller knows nothing of.
func blockingPair(t *testing.T, sockets bool) (ends [2]int) {
	t.Helper()
	var err error
	if sockets {
		ends, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	} else {
		err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	}
	check(t, err)
	return ends
}

func fill(t *testing.T, fd int) {
	t.Helper()
	check(t, unix.SetNonblock(fd, true))
	for err := error(nil); err == nil; {
		_, err = unix.Write(fd, make([]byte, 4096))
	}
	check(t, unix.SetNonblock(fd, false))
}

func TestSpliceWaitsForTheSideThatHoldsItUp(t *testing.T) {
	for name, c := range map[string]struct{ fromSocket, toSocket, full bool }{
		"an empty pipe": {}, "a full pipe": {full: true},
		"a silent socket": {fromSocket: true}, "a full pipe after a socket": {fromSocket: true, full: true},
		"an empty pipe before a socket": {toSocket: true}, "a full socket": {toSocket: true, full: true},
	} {
		t.Run(name, func(t *testing.T) {
			in, out := blockingPair(t, c.fromSocket), blockingPair(t, c.toSocket)
			want := Wait{FD: in[0]}
			if c.full {
				want = Wait{FD: out[1], Write: true}
				fill(t, in[1])
				fill(t, out[1])
			}
			thread, done := make(chan int, 1), make(chan struct{})
			go func() {
				defer close(done)
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				thread <- unix.Gettid()
				for err := error(unix.EINTR); err == unix.EINTR; { //nolint:errorlint // It is a bare errno.
					_, err = unix.Splice(in[0], nil, out[1], nil, 1<<16, 0)
				}
			}()
			defer func() {
				// A pipe cannot be closed while the call holds its lock, so the peer that is waited for goes first.
				awaited, other := in[1], out[0]
				if c.full {
					awaited, other = other, awaited
				}
				_ = unix.Close(awaited)
				<-done
				_, _, _ = unix.Close(other), unix.Close(in[0]), unix.Close(out[1])
			}()
			id := <-thread
			var seen Thread
			until(t, "it waits", func() bool {
				self, _ := Get(os.Getpid())
				threads := inspectOne(self).Threads
				seen = threads[slices.IndexFunc(threads, func(t Thread) bool { return t.ID == id })]
				return seen.Call == CallRead || seen.Call == CallWrite
			})
			if !slices.Equal(seen.Waits, []Wait{want}) {
				t.Errorf("it waits for %+v, not for %+v", seen.Waits, want)
			}
		})
	}
}

func TestSpliceWithoutAWaitChannel(t *testing.T) {
	p := &Process{Files: []File{
		{FD: 0, Kind: FilePipe, Path: "pipe:[1]"},
		{FD: 1, Kind: FilePipe, Path: "pipe:[2]"},
		{FD: 3, Kind: FileRegular},
		{FD: 4, Kind: FilePipe, Path: "pipe:[3]"},
		{FD: 5, Kind: FilePipe, Path: "pipe:[3]"},
	}}
	for _, c := range []struct{ in, out, want int }{{0, 5, 0}, {4, 1, 1}, {0, 3, 0}, {3, 1, 1}, {0, 1, -1}} {
		for _, channel := range []string{"", "0", "pipe_wait"} {
			if got := spliceWait(p, p.File(c.in), p.File(c.out), channel); got != p.File(c.want) {
				t.Errorf("from %d to %d in %q: got %+v", c.in, c.out, channel, got)
			}
		}
	}
}

func TestInodeIsFoundWithoutItsLineInFdinfo(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "db"))
	check(t, err)
	defer file.Close()
	info, err := file.Stat()
	check(t, err)
	const linux513 = "pos:\t0\nflags:\t02100002\nmnt_id:\t29\n"
	if got, want := inodeOf(os.Getpid(), int(file.Fd()), linux513), info.Sys().(*syscall.Stat_t).Ino; got != want {
		t.Errorf("got %d, want %d", got, want)
	}
}

func TestUnixPairsAreToldFromClientsWithoutPeers(t *testing.T) {
	table := socketTable{}
	table.addUnixLines(`Num       RefCount Protocol Flags    Type St Inode Path
0000000000000000: 00000001 00000000 00010000 0001 01        3 /run/db
0000000000000000: 00000001 00000000 00000000 0001 03        6
0000000000000000: 00000001 00000000 00000000 0001 03        5
0000000000000000: 00000001 00000000 00000000 0001 03       10
0000000000000000: 00000001 00000000 00000000 0001 03       11
0000000000000000: 00000001 00000000 00000000 0001 03       12 /run/db
0000000000000000: 00000001 00000000 00000000 0001 03       13 /run/db
0000000000000000: 00000001 00000000 00000000 0002 03       20
`)
	for id, want := range map[uint64]Socket{3: {State: Listening}, 5: {PeerID: 6}, 6: {PeerID: 5}, 10: {State: PeerUnknown}, 11: {State: PeerUnknown}} {
		if want.ID, want.Protocol = id, Unix; table[id] == nil || *table[id] != want {
			t.Errorf("socket %d is %+v", id, table[id])
		}
	}
	if len(table) != 5 {
		t.Errorf("there are %d sockets", len(table))
	}
}

func TestWhatIsUncountedFollowsFromWhatIsOffered(t *testing.T) {
	linux := offer{calls: true, wakeups: true, traffic: true, resident: true, ancestry: true}
	gVisor, noAccounting := offer{traffic: true, resident: true}, linux
	noAccounting.traffic = false
	at := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(netip.IPv6Loopback(), port) }
	for name, c := range map[string]struct {
		offer
		call   Call
		socket *Socket
		want   Channels
	}{
		"counted TCP":            {linux, CallHidden, &Socket{Counted: true}, 0},
		"TCP without sock_diag":  {linux, CallHidden, &Socket{}, ThroughNetwork},
		"a handshake":            {linux, CallHidden, &Socket{State: Connecting}, 0},
		"a visible wait on UDP":  {linux, CallRead, &Socket{Protocol: UDP, Remote: at(443)}, 0},
		"UDP under Yama":         {linux, CallHidden, &Socket{Protocol: UDP, Remote: at(443)}, ThroughNetwork},
		"a lookup under Yama":    {linux, CallHidden, &Socket{Protocol: UDP, Remote: at(53)}, 0},
		"a client under Yama":    {linux, CallHidden, &Socket{Protocol: Unix, Peer: "/run/db"}, ThroughPipes},
		"a pair under Yama":      {linux, CallHidden, &Socket{Protocol: Unix, PeerID: 2}, 0},
		"an unknown peer":        {linux, CallRead, &Socket{Protocol: Unix, State: PeerUnknown}, ThroughPipes},
		"gVisor":                 {gVisor, CallHidden, nil, ThroughChildren},
		"no accounting of files": {noAccounting, CallSleep, nil, ThroughChildren | ThroughFiles},
	} {
		p := &Process{Threads: []Thread{{Call: c.call}}, Files: []File{{FD: 3, Socket: c.socket}}}
		if got := c.uncounted(p, true); got != c.want {
			t.Errorf("%s: got %b, want %b", name, got, c.want)
		}
	}
}

func TestReceivedBytesFollowAConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	before := receivedBytes(readFile("/proc/self/net/dev"))
	client, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer client.Close()
	if after := receivedBytes(readFile("/proc/self/net/dev")); after <= before {
		t.Errorf("%d bytes before a handshake, and %d after", before, after)
	}
}

func TestMappingsAddUpToWhatCannotBeDropped(t *testing.T) {
	got := sumMappings(`00400000-00500000 r-xp 00000000 00:18 5 /usr/bin/program
Rss: 900 kB
Anonymous: 4 kB
7ec203600000-7ec206801000 rw-p 00000000 00:00 0
Rss: 2000 kB
Anonymous: 2000 kB
VmFlags: rd wr mr mw me ac
7f0000000000-7f0000100000 rw-s 00000000 00:01 9 /dev/zero (deleted)
Rss: 64 kB
Anonymous: 0 kB
7f1000000000-7f1000100000 rw-s 00000000 00:18 9 /var/db
Rss: 512 kB
Anonymous: 0 kB
`)
	if want := (Footprint{Inherited: 2004 << 10, Mapped: 64 << 10}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestForksAreKnownByTheirAuxiliaryVector(t *testing.T) {
	cmd := exec.Command("sh", "-c", `exec 3<&0; (read x <&3) & cat <&3 & wait`)
	input, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	defer func() { _, _ = input.Close(), cmd.Wait() }()
	var family []Process
	until(t, "both children read", func() bool {
		shell, _ := Get(cmd.Process.Pid)
		children, _ := Descendants(shell.PID)
		family = append([]Process{shell}, children...)
		return len(children) == 2 && slices.ContainsFunc(children, func(p Process) bool { return p.Name == "cat" && p.State == Sleeping })
	})
	for i := range family {
		family[i].Forked = family[i].Name == "cat"
	}
	markForks(family)
	for i, p := range family {
		if p.Forked != (i > 0 && p.Name != "cat") {
			t.Errorf("%s, number %d, is marked %v", p.Name, i, p.Forked)
		}
	}
}
