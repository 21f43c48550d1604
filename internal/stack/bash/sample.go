package bash

import (
	"errors"
	"slices"
	"strconv"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

const (
	maxCalls   = 64
	maxText    = 4096
	maxBuckets = 1 << 16
)

// versions are those that have passed this package's tests. They differ in nothing that is read.
var versions = [...]string{"4.4", "5.0", "5.1", "5.2", "5.3"}

// globals are the addresses of the shell's own variables.
type globals struct {
	variables, command, commandString  uint64
	line, lastCommandLine, waiting     uint64
	parseDepth, sourceDepth, evalDepth uint64
	pipeline                           uint64
	trap, commandInTrap                uint64
}

func findGlobals(memory *remote.Memory, target stack.Target) (globals, error) {
	exports := remote.LoadExports(memory, target.Mappings(), target.Executable())
	complete := true
	find := func(name string) uint64 {
		address := exports.Address(name)
		complete = complete && address != 0
		return address
	}
	found := globals{
		variables: find("global_variables"), command: find("the_printed_command_except_trap"),
		commandString: find("command_execution_string"), waiting: exports.Address("waiting_for_child"),
		line: find("line_number"), lastCommandLine: find("line_number_for_err_trap"),
		parseDepth: find("parse_and_execute_level"), sourceDepth: find("sourcelevel"), evalDepth: find("evalnest"),
		pipeline: find("the_pipeline"),
		trap:     find("running_trap"), commandInTrap: find("the_printed_command"),
	}
	version := memory.CString(memory.Word(find("dist_version")), maxText)
	switch {
	case !complete:
		return globals{}, errors.New("this bash does not export its state")
	case memory.Err() != nil:
		return globals{}, memory.Err()
	case !slices.Contains(versions[:], version):
		return globals{}, errors.New("this version of bash cannot be read")
	}
	return found, nil
}

// sample is the shell's state at one moment.
type sample struct {
	progress
	waiting bool
	// calls has the innermost first.
	calls     []call
	formerDir string
}

// progress is the command that was started last, as bash prints it, and the line that bash is at.
type progress struct {
	command string
	line    int
	within  origin
}

// origin is what the shell is parsing. Bash counts exactly only the lines of a file.
type origin uint8

const (
	inFile origin = iota
	inSubstitution
	inEval
	inTrap
)

// call is a function or a sourced file. The innermost has no line.
type call struct {
	function, source string
	line             int
}

func takeSample(m *remote.Memory, g globals, process *inspect.Process) (sample, error) {
	var s sample
	if m.Word(g.commandString) != 0 && m.Int(g.sourceDepth) == 0 {
		return s, m.Err()
	}
	s.line = m.Int(g.line)
	if g.waiting != 0 {
		s.waiting = m.Int(g.waiting) != 0
	} else {
		// Before 5.1 that flag is not exported.
		s.waiting = len(process.Threads) > 0 && process.Threads[0].Call == inspect.CallChild
	}
	// While it waits for a command, though not for a substitution, line_number is back at the enclosing block.
	// A command's processes have become a job by then, while a substitution's stays in the_pipeline.
	if s.waiting && m.Word(g.pipeline) == 0 {
		s.line = m.Int(g.lastCommandLine)
	}
	s.command = m.CString(m.Word(g.command), maxText)
	switch {
	case m.Int(g.trap) != 0:
		s.within, s.command = inTrap, m.CString(m.Word(g.commandInTrap), maxText)
	case m.Int(g.evalDepth) != 0:
		s.within = inEval
	case m.Int(g.parseDepth) > m.Int(g.sourceDepth):
		s.within = inSubstitution
	}

	table := m.Word(m.Word(g.variables) + tableAt)
	sources := elements(m, valueOf(m, table, "BASH_SOURCE"))
	functions := elements(m, valueOf(m, table, "FUNCNAME"))
	lines := elements(m, valueOf(m, table, "BASH_LINENO"))
	if !m.Expect(len(functions) == len(sources) && len(lines) == len(sources)) {
		return sample{}, m.Err()
	}
	for i, source := range sources {
		c := call{function: functions[i], source: source}
		if i > 0 {
			line, _ := strconv.Atoi(lines[i-1])
			c.line = max(line, 0)
		}
		s.calls = append(s.calls, c)
	}
	m.Try(func() { s.formerDir = m.CString(valueOf(m, table, "OLDPWD"), maxText) })
	return s, m.Err()
}

// Offsets in the structures of bash's variables.h, hashlib.h and array.h.
const (
	tableAt                              = 32
	bucketCountAt                        = 8
	keyAt, variableAt, valueAt           = 8, 16, 8
	elementValueAt, nextElementAt        = 8, 16
	arrayWords, indexOfHead       uint64 = 5, 1<<64 - 1
)

// valueOf finds a variable in a hash table, or gives 0.
func valueOf(m *remote.Memory, table uint64, name string) uint64 {
	const longestChain = 1024
	count := m.U32(table + bucketCountAt)
	if !m.Expect(count > 0 && count <= maxBuckets) {
		return 0
	}
	// The hash is FNV-1, which before bash 5 started from 0.
	for _, hash := range []uint32{2166136261, 0} {
		for _, b := range []byte(name) {
			hash = hash*16777619 ^ uint32(b)
		}
		item := m.Word(m.Word(table) + uint64(hash%count)*remote.WordSize)
		for steps := 0; item != 0 && m.Expect(steps < longestChain); steps++ {
			if m.CString(m.Word(item+keyAt), len(name)+1) == name {
				return m.Word(m.Word(item+variableAt) + valueAt)
			}
			item = m.Word(item)
		}
	}
	return 0
}

// elements reads the start of an array, which is a ring of elements around a head.
func elements(m *remote.Memory, array uint64) []string {
	head := headOf(m, array)
	var values []string
	next := func(element uint64) uint64 { return m.Word(element + nextElementAt) }
	for element := next(head); element != head && len(values) < maxCalls; element = next(element) {
		if !m.Expect(m.Word(element) == uint64(len(values))) {
			return nil
		}
		values = append(values, m.CString(m.Word(element+elementValueAt), maxText))
	}
	return values
}

// headOf finds an array's head by its index, since the pointer's place differs between versions.
func headOf(m *remote.Memory, array uint64) uint64 {
	for i := range arrayWords {
		candidate := m.Word(array + i*remote.WordSize)
		if m.Try(func() { m.Expect(m.Word(candidate) == indexOfHead) }) {
			return candidate
		}
	}
	return 0
}
