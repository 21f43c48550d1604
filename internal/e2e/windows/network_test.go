//go:build windows

package windows

import (
	"net"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

// deadAddress is a loopback listener whose backlog is full, so that a further connect gets no answer.
func deadAddress(t *testing.T) string {
	t.Helper()
	port, address := freePort()
	number, _ := strconv.Atoi(port)
	socket, err := windows.Socket(windows.AF_INET, windows.SOCK_STREAM, 0)
	must(t, err)
	t.Cleanup(func() { _ = windows.Closesocket(socket) })
	must(t, windows.Bind(socket, &windows.SockaddrInet4{Port: number, Addr: [4]byte{127, 0, 0, 1}}))
	must(t, windows.Listen(socket, 1))
	// More than any system queues for that backlog. Those that get no answer go on trying until the test ends.
	for range 4 {
		go func() {
			connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
			if err == nil {
				<-t.Context().Done()
				_ = connection.Close()
			}
		}()
	}
	for {
		connection, err := net.DialTimeout("tcp", address, 200*time.Millisecond)
		if err != nil {
			return address
		}
		t.Cleanup(func() { _ = connection.Close() })
	}
}

func TestDeadConnect(t *testing.T) {
	b := newBox(t)
	address := deadAddress(t)
	b.run("--connect-timeout", "300ms", "-k", "100ms", "helper", "keep-connecting="+address).fails("CONNECT_TIMEOUT", 124).
		is("error.phase", "connect").is("error.diagnosis.kind", "connect").is("error.diagnosis.address", address).is("error.diagnosis.program", "helper")
}

// listenHere opens a port in the test's own process, which accepts and never answers.
func listenHere(t *testing.T) (port, address string) {
	t.Helper()
	port, address = freePort()
	listener, err := net.Listen("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return port, address
}

func diagnosed(kind string) func(result) bool {
	return func(r result) bool { return r.text("error.diagnosis.kind") == kind }
}

func TestListenerIsDiagnosed(t *testing.T) {
	port, _ := freePort()
	newBox(t).untilInTime(diagnosed("listening"), "helper", "listen=[::1]:"+port, "hang").
		is("error.diagnosis.kind", "listening").is("error.diagnosis.ports", "["+port+"]")
}

func TestBusyLoopIsDiagnosed(t *testing.T) {
	b := newBox(t)
	pid := b.job("spinner", "helper", "spin").text("data.pid")
	// It takes a moment in which the loop has had its share of a core.
	b.await("the diagnosis busy", func() bool {
		r := b.run("proc", "status", "spinner")
		return r.text("data.diagnosis.kind") == "busy" && r.text("data.diagnosis.pid") == pid
	})
}

func TestOtherHangIsUnknownWithTheReason(t *testing.T) {
	atRest := func(r result) bool { return diagnosed("unknown")(r) && r.text("error.diagnosis.program") != "" }
	newBox(t).untilInTime(atRest, "helper", "hang").is("error.diagnosis.kind", "unknown").has("error.diagnosis.reason", "does not show")
}

func TestUnknownHangNamesItsPeer(t *testing.T) {
	b := newBox(t)
	_, address := listenHere(t)
	named := func(r result) bool { return strings.Contains(r.text("error.diagnosis.reason"), address) }
	b.untilInTime(named, "helper", "connect="+address, "hang").is("error.diagnosis.kind", "unknown").has("error.diagnosis.reason", "connected to "+address)
}

func TestTakenPortIsRecognised(t *testing.T) {
	b := newBox(t)
	port, address := listenHere(t)
	// These are the words of an English Windows. Wine has others.
	b.run("helper", "warn=listen tcp "+address+": bind: Only one usage of each socket address is normally permitted.", "exit=1").
		fails("COMMAND_FAILED", 1).is("error.diagnosis.kind", "port_in_use").is("error.diagnosis.ports", "["+port+"]")
}

func TestReadinessByURLAndByCommand(t *testing.T) {
	b := newBox(t)
	_, address := freePort()
	b.run("-t", "300ms", "--wait-for", address, "helper", "note=ran").fails("NOT_READY", 124).has("error.message", address)
	equal(t, exists(b.path("ran")), false)
	b.job("web", "--ready-url", "http://"+address, "--ready-cmd", "helper await=up && exit 0", "helper", "note=up", "serve="+address).
		ok().is("data.state", "running")
	b.run("--wait-for", "http://"+address).ok()
}

func TestReadyPortCountsAnOrphanOfTheJob(t *testing.T) {
	b := newBox(t)
	port, address := freePort()
	waiter := b.command("--wait-for", address, "helper", "say=up").start()
	b.job("web", "--ready-port", port, "helper", "detach=detach=listen="+address+"+note=server+hang").ok().is("data.state", "running")
	server := b.noted("server")
	waiter.result().ok().is("data.stdout", "up\n")
	b.run("proc", "stop", "web").ok()
	server.awaitEnd()
}

func TestStrangersPortIsNotReadinessAndCanBeFreed(t *testing.T) {
	b := newBox(t)
	port, address := freePort()
	started := exec.Command(helperPath, "listen="+address, "note="+b.path("stranger"), "hang")
	must(t, started.Start())
	stranger := b.noted("stranger")
	pid := strconv.Itoa(stranger.pid)
	b.job("web", "--ready-port", port, "--ready-timeout", "500ms", "helper", "hang").fails("NOT_READY", 124)
	b.run("proc", "cleanup-port", "--dry-run", port).ok().is("data.processes.0.pid", pid).is("data.processes.0.program", "helper")
	equal(t, stranger.lives(), true)
	b.run("proc", "cleanup-port", port).ok().is("data.killed_pids", "["+pid+"]")
	stranger.awaitEnd()
}

func TestCleanupPortSparesItsCaller(t *testing.T) {
	b := newBox(t)
	port, _ := listenHere(t)
	b.run("proc", "cleanup-port", port).fails("PORT_BUSY", 125).has("error.message", "started this call")
}
