//go:build windows

package windows

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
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
// After "args" or a shell's "-c" it prints the rest as JSON instead.
func helper(steps []string) {
	for i, step := range steps {
		verb, value, _ := strings.Cut(step, "=")
		if verb == "args" || verb == "-c" {
			check(json.NewEncoder(os.Stdout).Encode(steps[i+1:]))
			return
		}
		takeStep(verb, value)
	}
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "helper:", err)
		os.Exit(99)
	}
}

// kept holds what the collector must not close or free.
var kept struct {
	listener net.Listener
	memory   []byte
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
		// Windows answers a full backlog with a reset, and gives up after a few tries.
		for {
			_, _ = net.Dial("tcp", value)
		}
	case "catch-break":
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, os.Interrupt)
		takeStep("note", value)
		<-caught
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

func startChild(steps string, flags uint32, output io.Writer) error {
	self, _ := os.Executable()
	child := exec.Command(self, strings.Split(steps, ",")...)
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
