//go:build unix

package proc

import (
	"slices"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// cleanUp is the part of a grace in which tools act on INT.
type cleanUp struct {
	// signal is the one that INT stands in for.
	signal sys.Signal
	// members is the tree as it was at the start, parents first.
	members []inspect.Process
	// tools are those that still run, and callers the stopped processes above them.
	tools, callers []inspect.Process
	// scripts are readers of the tools' output that are stopped too, since its end would start their next step.
	scripts []inspect.Process
}

// Interrupt takes the place of Signal(sig) for a tree with tools that clean up only on Ctrl-C, and returns
// them. If there are none, it sends nothing.
//
// The tools get INT. Their callers are stopped until the tools have ended, and get sig then: git, npm and
// make would pass it on, and a script that ran on would start its next step. The readers of the tools'
// output, a git that may be putting changes back, and whatever starts from now on are left alone until
// [Tree.EndCleanUp]. The rest get sig at once.
func (t *Tree) Interrupt(sig sys.Signal) []inspect.Process {
	members, _ := t.recentMembers()
	members = withoutNestedTrees(members, sig)
	tools := Tools(members)
	if len(tools) == 0 {
		return nil
	}
	c := &cleanUp{signal: sig, members: members, tools: tools}
	c.callers = callersOf(tools, members)
	t.cleanUp, t.signalled = c, make(map[int]bool, len(members))
	t.stop(c.callers)
	readers := c.readers()
	c.scripts = scriptsAmong(readers)
	t.stop(c.scripts)
	spared := slices.Concat(readers, c.gitAtWork())
	for _, p := range tools {
		_ = t.Handle(p).Ask(sys.Interrupt)
	}
	for _, p := range members {
		if !includes(tools, p.PID) && !includes(c.callers, p.PID) && !includes(spared, p.PID) {
			t.terminate(p, sig)
		}
	}
	return slices.Clone(tools)
}

// EndCleanUp sends the signal that Interrupt or Inquire held back to all that have not had it, and returns the tools
// among them.
func (t *Tree) EndCleanUp() (tools []inspect.Process) {
	if t.inquiry != nil {
		return t.endInquiry()
	}
	t.releaseCallers()
	c := t.cleanUp
	t.cleanUp = nil
	members, _ := t.Members()
	t.signalRest(members, c.signal, false)
	return c.tools
}

// releaseCallers ends the callers whose tools are done, and the scripts once all are.
func (t *Tree) releaseCallers() {
	c := t.cleanUp
	c.tools = slices.DeleteFunc(c.tools, func(tool inspect.Process) bool {
		now, exists := inspect.Get(tool.PID)
		return !exists || !now.Same(&tool) || now.State == inspect.Zombie
	})
	stopped := c.callers
	c.callers = callersOf(c.tools, c.members)
	for _, p := range stopped {
		if !includes(c.callers, p.PID) {
			t.terminate(p, c.signal)
		}
	}
	if len(c.tools) == 0 {
		for _, p := range c.scripts {
			t.terminate(p, c.signal)
		}
		c.scripts = nil
	}
}

func (t *Tree) terminate(p inspect.Process, sig sys.Signal) {
	t.signalled[p.PID] = true
	_ = t.Handle(p).Ask(sig)
}

func includes(processes []inspect.Process, pid int) bool {
	return slices.ContainsFunc(processes, func(p inspect.Process) bool { return p.PID == pid })
}

// callersOf returns the ancestors of the tools that are no tools themselves, parents first.
func callersOf(tools, members []inspect.Process) (callers []inspect.Process) {
	var parents []int
	for _, p := range slices.Backward(members) {
		isTool := includes(tools, p.PID)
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

// gitAtWork returns the tools' own git commands and what is below them. A tool does not try again when one dies.
func (c *cleanUp) gitAtWork() []inspect.Process {
	return inspect.Below(c.members, func(p *inspect.Process) bool {
		return includes(c.tools, p.Parent) && movesChanges(p.Name, inspect.Arguments(p.PID))
	})
}

// readers returns the processes that the tools' output goes through, as in "pytest | tee log | tail".
// Without them a tool's last words would be lost, and a failed write could end its clean-up.
func (c *cleanUp) readers() (readers []inspect.Process) {
	const maxExamined = 100
	isTool := func(p *inspect.Process) bool { return includes(c.tools, p.PID) }
	below := inspect.Below(c.members, isTool)
	others := slices.DeleteFunc(slices.Clone(c.members), func(p inspect.Process) bool { return includes(below, p.PID) })
	others = append(others,
		slices.DeleteFunc(slices.Clone(below), func(p inspect.Process) bool { return isTool(&p) })...)
	if len(others) == len(c.callers) {
		return nil
	}
	examined := inspect.Inspect(slices.Concat(c.tools, others[:min(len(others), maxExamined)]),
		inspect.Activity).Processes

	var outputs, held, inputs []string
	for _, p := range examined {
		if isTool(&p) {
			outputs, held = append(outputs, outputsOf(&p)...), append(held, pipesOf(&p)...)
		}
		if isTool(&p) || includes(c.callers, p.PID) {
			inputs = append(inputs, stdinOf(&p))
		}
	}
	// The tee of "pytest > >(tee log)" is below the tool. So is a worker, which another of its pipes may feed.
	isReader := func(p inspect.Process) bool {
		stdin := stdinOf(&p)
		return !slices.Contains(inputs, stdin) &&
			(slices.Contains(outputs, stdin) || slices.Contains(held, stdin) && !includes(below, p.PID))
	}
	for {
		next := slices.IndexFunc(examined, isReader)
		if next < 0 {
			return readers
		}
		readers, outputs = append(readers, examined[next]), append(outputs, pipesOf(&examined[next])...)
		examined = slices.Delete(examined, next, next+1)
	}
}

// scriptsAmong returns the readers that are shells, or have started another reader, as in "pytest | { tee log; next; }".
func scriptsAmong(readers []inspect.Process) []inspect.Process {
	return slices.DeleteFunc(slices.Clone(readers), func(p inspect.Process) bool {
		isParent := slices.ContainsFunc(readers, func(child inspect.Process) bool { return child.Parent == p.PID })
		return !isParent && !slices.Contains([]string{"sh", "bash", "dash", "zsh"}, p.Name)
	})
}

// outputsOf returns the pipes that a tool was given as stdout and stderr. pytest puts a temporary file in the
// place of each. It copies the pipe just before it opens that file, so the copy has a lower number than the
// file, and a pipe to a worker a higher one.
func outputsOf(tool *inspect.Process) (pipes []string) {
	last := 2
	for _, fd := range []int{1, 2} {
		if output := tool.File(fd); output != nil && output.Kind == inspect.FileRegular {
			own := slices.IndexFunc(tool.Files, func(f inspect.File) bool { return f.FD > 2 && f.Path == output.Path })
			if own >= 0 {
				last = max(last, tool.Files[own].FD)
			}
		}
	}
	for _, file := range tool.Files {
		if file.Kind == inspect.FilePipe && file.FD > 0 && file.FD <= last {
			pipes = append(pipes, file.Path)
		}
	}
	return pipes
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
