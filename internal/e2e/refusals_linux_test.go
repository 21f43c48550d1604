package e2e

import (
	"bufio"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// refusals are system calls, each with the first argument for which a place refuses it.
var refusals = map[string][][2]uint32{
	"subreaper": {{unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER}},
	"sock_diag": {{unix.SYS_SOCKET, unix.AF_NETLINK}},
	"network":   {{unix.SYS_SOCKET, unix.AF_INET}, {unix.SYS_SOCKET, unix.AF_INET6}},
}

const refuseFlag = "-refuse"

// init makes the test program a wrapper, when it is called as "PROGRAM -refuse NAME COMMAND...".
func init() {
	if len(os.Args) < 4 || os.Args[1] != refuseFlag {
		return
	}
	const load, equals, give = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_RET
	const numberAt, firstArgumentAt = 0, 16
	var filter []unix.SockFilter
	for _, call := range refusals[os.Args[2]] {
		filter = append(filter, []unix.SockFilter{
			{Code: load, K: numberAt},
			{Code: equals, K: call[0], Jf: 3},
			{Code: load, K: firstArgumentAt},
			{Code: equals, K: call[1], Jf: 1},
			{Code: give, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		}...)
	}
	filter = append(filter, unix.SockFilter{Code: give, K: unix.SECCOMP_RET_ALLOW})
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
	if errno != 0 {
		panic(errno)
	}
	panic(syscall.Exec(os.Args[3], os.Args[3:], os.Environ()))
}

// refused starts timebox in a place that refuses those calls.
func (b *box) refused(calls string, args ...string) *call {
	b.t.Helper()
	needLinuxBackEnd(b.t)
	self, err := os.Executable()
	must(b.t, err)
	return b.command(self, append([]string{refuseFlag, calls, binary}, args...)...).start()
}

// fifo makes one and holds both of its ends.
func (b *box) fifo(name string) *os.File {
	b.t.Helper()
	must(b.t, syscall.Mkfifo(b.path(name), 0o600))
	file, err := os.OpenFile(b.path(name), os.O_RDWR, 0)
	must(b.t, err)
	b.t.Cleanup(func() { _ = file.Close() })
	must(b.t, file.SetReadDeadline(time.Now().Add(timeout)))
	return file
}

func TestWithoutASubreaperADaemonIsNamedAndNotSignalled(t *testing.T) {
	for name, c := range map[string]struct{ daemon, named string }{
		"with its output closed":       {"setsid sh daemon >/dev/null 2>&1", "sh (pid"},
		"with its environment cleared": {"env -i setsid sh daemon", "cannot be listed"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t)
			must(t, os.WriteFile(b.path("daemon"), []byte("exec 4<go; echo >said; read x <&4; echo alive >said"), 0o644))
			release, said := b.fifo("go"), bufio.NewReader(b.fifo("said"))
			next := func() string {
				line, err := said.ReadString('\n')
				must(t, err)
				return line
			}
			// A job is not sampled. A sample could see the daemon before it leaves, which would prove it to be the command's.
			b.refused("subreaper", "--background", "--id", "a", "sh", "-c", "("+c.daemon+" &); echo >said; exec sleep 600").finish().ok()
			equal(t, next()+next(), "\n\n")
			b.run("proc", "stop", "a").says(`warnings.#(code=="SURVIVORS").message`, c.named)
			must(t, release.Close())
			equal(t, next(), "alive\n")
		})
	}
	t.Run("and none is made up", func(t *testing.T) {
		newBox(t).refused("subreaper", "0.3", "sh", "-c", "sleep 600 & setsid sleep 600 & wait").finish().fails("TIMEOUT").is("warnings", "[]")
	})
}

func TestWithoutSockDiagAPacedDownloadIsNoStall(t *testing.T) {
	need(t, "perl")
	b := newBox(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		if connection, err := listener.Accept(); err == nil {
			trickle(connection)
		}
	}()
	// It is never seen to wait for its socket, and recv is in no count of reads.
	const paced = `$s = IO::Socket::INET->new(shift); for (1..20) { recv $s, $_, 9999, 0; select undef, undef, undef, 0.1 }`
	b.refused("sock_diag", "--stall-timeout", "0.7", "perl", "-MIO::Socket::INET", "-e", paced, listener.Addr().String()).
		finish().ok().warns("DETECTION_UNAVAILABLE")
	b.refused("sock_diag", "--stall-timeout", "0.5", "perl", "-MIO::Socket::INET", "-e", `$s = IO::Socket::INET->new(shift); <$s>`,
		listener.Addr().String()).finish().fails("STALLED")
}

func TestAForbiddenNetworkEndsEveryWaitAtOnce(t *testing.T) {
	b := newBox(t)
	for _, args := range [][]string{
		{"--wait-for", "127.0.0.1:9", "1h", "touch", "started"},
		{"--wait-for", "http://localhost:9", "1h"},
		{"--background", "--ready-url", "http://localhost:9", "--ready-timeout", "1h", "touch", "started"},
	} {
		b.refused("network", args...).finish().fails("NOT_READY").says("error.message", "the sandbox forbids connecting to")
	}
	_, err := os.Stat(b.path("started"))
	equal(t, os.IsNotExist(err), true)
}

func TestAProxyIsNotTakenForTheHostBehindIt(t *testing.T) {
	needLinuxBackEnd(t)
	b := newBox(t)
	over := make(chan struct{})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch name, _, _ := strings.Cut(r.Host, "."); name {
		case "blocked":
			w.Header().Set("X-Proxy-Error", "blocked-by-allowlist")
			w.WriteHeader(http.StatusForbidden)
		case "refusing":
			w.WriteHeader(http.StatusBadGateway)
		default:
			<-over
		}
	}))
	defer proxy.Close()
	defer close(over)
	b.env = append(b.env, "http_proxy="+proxy.URL, "https_proxy="+proxy.URL)
	for _, scheme := range []string{"http://", "https://"} {
		b.run("--wait-for", scheme+"blocked.invalid", "1h").fails("NOT_READY").says("error.message", "the sandbox forbids")
		b.run("--wait-for", scheme+"refusing.invalid", "0.5").says("error.message", "status 502, from the proxy")
		b.run("--wait-for", scheme+"dead.invalid", "0.5").says("error.message", "no answer through the proxy")
	}
	need(t, "curl")
	port := strconv.Itoa(proxy.Listener.Addr().(*net.TCPAddr).Port)
	b.run("--connect-timeout", "0.5", "1.5", "curl", "-s", "https://dead.invalid").fails("TIMEOUT").
		says("error.message", "a host behind the proxy at 127.0.0.1:"+port).says("error.suggestion", "unreachable").warns("DETECTION_UNAVAILABLE")
}

// sandboxed runs a command as pid 1 under bubblewrap, where only the given folders of the box can be written.
func (b *box) sandboxed(writable []string, command ...string) result {
	b.t.Helper()
	needLinuxBackEnd(b.t)
	args := []string{"--unshare-pid", "--as-pid-1", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	if exec.Command("bwrap", append(args, "true")...).Run() != nil {
		b.t.Skip("needs bwrap")
	}
	for _, folder := range writable {
		args = append(args, "--bind", b.path(folder), b.path(folder))
	}
	return b.command("bwrap", append(args, command...)...).start().finish()
}

func TestASandboxIsKnownByItsFirstProcess(t *testing.T) {
	b := newBox(t)
	for init, want := range map[string]string{"apply-seccomp": `["SANDBOXED"]`, "codex-linux-sandbox": `["SANDBOXED"]`, "entrypoint": "[]"} {
		b.sandboxed([]string{"."}, b.install(init, "/bin/sh"), "-c", "timebox --background sleep 600; exit").ok().is("warnings.#.code", want)
	}
}

func TestAReadOnlySandboxRefusesJobsAndLocksOnly(t *testing.T) {
	b := newBox(t)
	b.env = append(b.env, "TIMEBOX_STATE_DIR=", "TMPDIR="+b.dir)
	for _, flags := range []string{"--background", "--lock=a", "--on-timeout=detach"} {
		b.sandboxed(nil, binary, flags, "true").fails("INVALID_ARGUMENT").says("error.message", "read-only")
	}
	b.sandboxed(nil, binary, "seq", "100000").ok()
}

func TestASandboxedCallIsToldOfAJobOutside(t *testing.T) {
	b := newBox(t)
	must(t, os.Mkdir(b.path("tmp"), 0o700))
	b.env = append(b.env, "TIMEBOX_STATE_DIR=", "TMPDIR="+b.path("tmp"))
	defer stopJobs(b.env)
	b.run("--background", "--id", "dev", "sleep", "600").ok()
	proc := func(args ...string) result {
		return b.sandboxed([]string{"tmp"}, append([]string{binary, "proc"}, args...)...)
	}
	for _, verb := range []string{"status", "output", "wait", "stop", "rm"} {
		proc(verb, "dev").fails("JOB_NOT_FOUND").says("error.message", "outside this sandbox").says("error.suggestion", "MCP server")
	}
	proc("status", "other").says("error.message", "there is no job").says("error.suggestion", "MCP server")
	proc("list").ok().says(`warnings.#(code=="SANDBOXED").message`, "not listed: dev")
}
