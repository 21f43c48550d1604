package engine

import (
	"strconv"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/diagnose"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// findPortHolder completes a port_in_use finding, if that can be done quickly. Where the output names
// no port, as Python's does not, it takes a number from the arguments on which something listens.
func findPortHolder(cause *diagnose.Finding, args []string) {
	candidates := cause.Ports
	if len(candidates) == 0 {
		candidates = portsIn(args)
	}
	type holder struct {
		port      int
		processes []inspect.Process
	}
	answer := make(chan *holder, 1)
	go func() {
		defer close(answer)
		for _, port := range candidates {
			processes, busy, _ := inspect.Listeners(port)
			if busy {
				answer <- &holder{port, processes}
				return
			}
		}
	}()
	select {
	case <-time.After(200 * time.Millisecond):
	case found := <-answer:
		if found == nil {
			return
		}
		cause.Ports = []int{found.port}
		if len(found.processes) > 0 {
			cause.HolderPID, cause.HolderProgram = found.processes[0].PID, text.OneLine(found.processes[0].Name)
		}
	}
}

func portsIn(args []string) []int {
	var ports []int
	for digits := range strings.FieldsFuncSeq(strings.Join(args, " "), func(r rune) bool {
		return r < '0' || r > '9'
	}) {
		if port, _ := strconv.Atoi(digits); port >= 1024 && port <= 65535 && len(ports) < 8 {
			ports = append(ports, port)
		}
	}
	return ports
}
