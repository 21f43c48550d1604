//go:build windows

package windows

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// helper takes its arguments as steps, each of the form VERB or VERB=VALUE. The steps of a child are
// joined with commas, and a grandchild's with plus signs.
// After "args" or a shell's "-c" it prints the rest as JSON instead, and after "command-line" its line as it came.
func helper(steps []string) {
	for i, step := range steps {
		verb, value, _ := strings.Cut(step, "=")
		switch verb {
		case "args", "-c":
			check(json.NewEncoder(os.Stdout).Encode(steps[i+1:]))
			return
		case "command-line":
			fmt.Println(windows.UTF16PtrToString(windows.GetCommandLine()))
			return
		case "swallow-break":
			swallowBreak(steps[i+1:])
		}
		takeStep(verb, value)
	}
}

func init() { runtime.LockOSThread() }

// swallowBreak takes the steps while CTRL_BREAK is ignored, and exits. Wine ends a process's first thread on that
// event, so that thread, which init has tied to this goroutine, is given nothing to do.
func swallowBreak(steps []string) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	go func() {
		helper(steps)
		os.Exit(0)
	}()
	select {}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "helper:", err)
		os.Exit(99)
	}
}

// kept holds what the collector must not close or free.
var kept struct {
	listener   net.Listener
	connection net.Conn
	memory     []byte
}

func takeStep(verb, value string) {
	number, _ := strconv.Atoi(value)
	var err error
	switch verb {
	case "say":
		fmt.Println(value)
	case "warn":
		fmt.Fprintln(os.Stderr, value)
	case "lines":
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		for i := range number {
			fmt.Fprintf(out, "line %d\r\n", i+1)
		}
		err = out.Flush()
	case "write-nothing":
		_, err = windows.Write(windows.Stdout, nil)
	case "env":
		fmt.Println(os.Getenv(value))
	case "raw":
		text, _ := hex.DecodeString(value)
		_, err = os.Stdout.Write(text)
	case "dir":
		dir, _ := os.Getwd()
		fmt.Println(dir)
	case "cat":
		_, err = io.Copy(os.Stdout, os.Stdin)
	case "exit":
		os.Exit(number)
	case "fail-until-attempt":
		if os.Getenv("TIMEBOX_ATTEMPT") != value {
			os.Exit(1)
		}
	case "note":
		check(os.WriteFile(value+".new", []byte(strconv.Itoa(os.Getpid())), 0o666))
		err = os.Rename(value+".new", value)
	case "await":
		for !exists(value) {
			time.Sleep(5 * time.Millisecond)
		}
	case "hang":
		time.Sleep(time.Hour)
	case "spin":
		for runtime.LockOSThread(); ; {
			number++
		}
	case "hold-mib":
		kept.memory = make([]byte, number<<20)
		for i := 0; i < len(kept.memory); i += 4096 {
			kept.memory[i] = 1
		}
	case "listen":
		kept.listener, err = net.Listen("tcp", value)
	case "keep-connecting":
		keepConnecting(netip.MustParseAddrPort(value))
	case "connect":
		kept.connection, err = net.Dial("tcp", value)
	case "serve":
		err = http.ListenAndServe(value, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	case "press-ctrl-c":
		err = windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0)
	case "catch-break":
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, os.Interrupt)
		takeStep("note", value)
		<-caught
	case "native":
		err = start("helper", value, 0, os.Stdout)
	case "timebox":
		err = start(os.Getenv("TESTED_BINARY"), value, 0, os.Stdout)
	case "child":
		err = startChild(value, 0, os.Stdout)
	case "detach":
		// It leaves the console, the group and, if it may, the job.
		const apart = windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP
		err = startChild(value, apart|windows.CREATE_BREAKAWAY_FROM_JOB, nil)
		if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
			err = startChild(value, apart, nil)
		}
	default:
		err = fmt.Errorf("no step %q", verb)
	}
	check(err)
}

// keepConnecting does without package net, which has Windows give up a loopback connect at the first
// reset. A full backlog answers with one there, and a plain connect tries again for a second or two.
func keepConnecting(to netip.AddrPort) {
	check(windows.WSAStartup(0x0202, new(windows.WSAData)))
	for {
		socket, err := windows.Socket(windows.AF_INET, windows.SOCK_STREAM, 0)
		check(err)
		_ = windows.Connect(socket, &windows.SockaddrInet4{Port: int(to.Port()), Addr: to.Addr().As4()})
		check(windows.Closesocket(socket))
	}
}

func startChild(steps string, flags uint32, output io.Writer) error {
	self, _ := os.Executable()
	return start(self, steps, flags, output)
}

func start(program, steps string, flags uint32, output io.Writer) error {
	child := exec.Command(program, strings.Split(steps, ",")...)
	for i := range child.Args[1:] {
		child.Args[i+1] = strings.ReplaceAll(child.Args[i+1], "+", ",")
	}
	child.Stdout, child.Stderr, child.SysProcAttr = output, output, &syscall.SysProcAttr{CreationFlags: flags}
	return child.Start()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
