//go:build unix

package proc

import (
	"slices"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// cleanUp is the part of a grace in which tools act on INT.
type cleanUp struct {
	// members is the tree as it was at the start, parents first.
	members []inspect.Process
	// tools are those that still run, and callers the stopped processes above them.
	tools, callers []inspect.Process
}

// Interrupt takes the place of Signal(TERM) for a tree with tools that clean up only on Ctrl-C, and returns
// them. If there are none, it sends nothing.
//
// The tools get INT. Their callers are stopped until the tools have ended, and get TERM then: git, npm and
// make would pass it on, and a script that ran on would start its next step. The readers of the tools'
// output, and whatever starts from now on, are left alone until [Tree.EndCleanUp]. The rest get TERM at once.
func (t *Tree) Interrupt() []inspect.Process {
	members, _ := t.recentMembers()
	members = withoutNestedTrees(members, sys.Terminate)
	tools := toolsIn(members)
	if len(tools) == 0 {
		return nil
	}
	c := &cleanUp{members: members, tools: tools}
	c.callers = c.callersOfTools()
	t.cleanUp, t.signalled = c, make(map[int]bool, len(members))
	for _, p := range c.callers {
		_ = t.Handle(p).Signal(sys.Stop)
	}
	readers := c.readers()
	for _, p := range tools {
		_ = t.Handle(p).Ask(sys.Interrupt)
	}
	for _, p := range members {
		if !includes(tools, p.PID) && !includes(c.callers, p.PID) && !includes(readers, p.PID) {
			t.terminate(p)
		}
	}
	return slices.Clone(tools)
}

// EndCleanUp sends TERM to all that have not had it since Interrupt, and returns the tools among them.
func (t *Tree) EndCleanUp() (tools []inspect.Process) {
	t.releaseCallers()
	tools, t.cleanUp = t.cleanUp.tools, nil
	members, _ := t.Members()
	t.signalRest(members, sys.Terminate, false)
	return tools
}

// releaseCallers ends the callers whose tools are done.
func (t *Tree) releaseCallers() {
	c := t.cleanUp
	c.tools = slices.DeleteFunc(c.tools, func(tool inspect.Process) bool {
		now, exists := inspect.Get(tool.PID)
		return !exists || !now.Same(&tool) || now.State == inspect.Zombie
	})
	stopped := c.callers
	c.callers = c.callersOfTools()
	for _, p := range stopped {
		if !includes(c.callers, p.PID) {
			t.terminate(p)
		}
	}
}

func (t *Tree) terminate(p inspect.Process) {
	t.signalled[p.PID] = true
	_ = t.Handle(p).Ask(sys.Terminate)
}

func includes(processes []inspect.Process, pid int) bool {
	return slices.ContainsFunc(processes, func(p inspect.Process) bool { return p.PID == pid })
}

// callersOfTools returns the ancestors of the tools that are no tools themselves, parents first.
func (c *cleanUp) callersOfTools() (callers []inspect.Process) {
	var parents []int
	for _, p := range slices.Backward(c.members) {
		isTool := includes(c.tools, p.PID)
		if !isTool && !slices.Contains(parents, p.PID) {
			continue
		}
		parents = append(parents, p.Parent)
		if !isTool {
			callers = append(callers, p)
		}
	}
	slices.Reverse(callers)
	return callers
}

// readers returns the processes that the tools' output goes through, as in "pytest | tee log | tail".
// Without them a tool's last words would be lost, and a failed write could end its clean-up.
func (c *cleanUp) readers() (readers []inspect.Process) {
	const maxExamined = 100
	isTool := func(p *inspect.Process) bool { return includes(c.tools, p.PID) }
	below := inspect.Below(c.members, isTool)
	others := slices.DeleteFunc(slices.Clone(c.members), func(p inspect.Process) bool { return includes(below, p.PID) })
	if len(others) == len(c.callers) {
		return nil
	}
	examined := inspect.Sockets(slices.Concat(c.tools, others[:min(len(others), maxExamined)])).Processes

	// A tool may have moved its output to any descriptor, as pytest does, so only its input is ruled out.
	var outputs, inputs []string
	for _, p := range examined {
		if isTool(&p) {
			outputs = append(outputs, pipesOf(&p)...)
		}
		if isTool(&p) || includes(c.callers, p.PID) {
			inputs = append(inputs, stdinOf(&p))
		}
	}
	for {
		next := slices.IndexFunc(examined, func(p inspect.Process) bool {
			return slices.Contains(outputs, stdinOf(&p)) && !slices.Contains(inputs, stdinOf(&p))
		})
		if next < 0 {
			return readers
		}
		readers, outputs = append(readers, examined[next]), append(outputs, pipesOf(&examined[next])...)
		examined = slices.Delete(examined, next, next+1)
	}
}

func pipesOf(p *inspect.Process) (pipes []string) {
	for _, file := range p.Files {
		if file.Kind == inspect.FilePipe {
			pipes = append(pipes, file.Path)
		}
	}
	return pipes
}

func stdinOf(p *inspect.Process) string {
	if stdin := p.File(0); stdin != nil {
		return stdin.Path
	}
	return ""
}
