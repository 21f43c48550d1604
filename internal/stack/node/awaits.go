package node

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	v8 "github.com/timebox/timebox/internal/stack/v8"
)

// chain is a task, and then the tasks that await it in turn. It has at least one of the user's.
type chain struct {
	tasks  []v8.Task
	frames []stack.Frame
	// timed means that a timer will resume it, and lingering that this timer keeps the loop alive.
	timed, lingering bool
	// abandoned means that nothing wants its result any more.
	abandoned bool
}

// chainsIn returns a thread's chains, each from a task that awaits no other.
func (p *process) chainsIn(t *thread, scanned []v8.Task) (chains []chain) {
	tasks := slices.DeleteFunc(slices.Clone(scanned), func(task v8.Task) bool {
		return task.Function().EmbedderData(environmentIndex) != t.environment
	})
	// A task that has begun since the scan is still found if a timer leads to it.
	lingers := map[v8.Task]bool{}
	for _, timer := range t.timers {
		if task := timer.callback.Resumes(); task.Exists() {
			tasks, lingers[task] = append(tasks, task), lingers[task] || timer.referenced()
		}
	}
	links := linkAll(tasks)
	awaitsOwn := map[v8.Task]bool{}
	for _, task := range tasks {
		if p.isOwn(task) {
			for _, waiter := range links.from(task)[1:] {
				awaitsOwn[waiter] = true
			}
		}
	}
	// Several of a library's tasks may lead to the same one of the user's.
	indexOf := map[v8.Task]int{}
	for _, task := range tasks {
		c := chain{tasks: links.from(task)}
		own := slices.IndexFunc(c.tasks, p.isOwn)
		if own < 0 || awaitsOwn[c.tasks[own]] {
			continue
		}
		c.lingering, c.timed = lingers[task]
		c.abandoned = links[c.tasks[len(c.tasks)-1]].abandoned
		if index, seen := indexOf[c.tasks[own]]; !seen {
			indexOf[c.tasks[own]], chains = len(chains), append(chains, c)
		} else if c.timed || !chains[index].timed && len(c.tasks) > len(chains[index].tasks) {
			chains[index] = c
		}
	}
	for i, c := range chains {
		for _, task := range c.tasks {
			chains[i].frames = append(chains[i].frames, p.sources.locate(task.Frame()))
		}
	}
	return slices.DeleteFunc(chains, func(c chain) bool { return !stack.HasOwn(c.frames) })
}

func (p *process) isOwn(task v8.Task) bool { return p.sources.isOwn(task.Function().Script()) }

type link struct {
	waiter    v8.Task
	abandoned bool
}

type links map[v8.Task]link

func linkAll(tasks []v8.Task) links {
	all := links{}
	for _, task := range tasks {
		for _, known := all[task]; task.Exists() && !known; _, known = all[task] {
			waiter, abandoned := task.Waiter()
			all[task], task = link{waiter, abandoned && !waiter.Exists()}, waiter
		}
	}
	return all
}

// from returns a task and those that await it. Tasks may await each other in a circle.
func (l links) from(task v8.Task) (tasks []v8.Task) {
	const maxLength = 64
	for ; task.Exists() && len(tasks) < maxLength && !slices.Contains(tasks, task); task = l[task].waiter {
		tasks = append(tasks, task)
	}
	return tasks
}

// holds returns the tests whose function is in the chain. The rows of a table have one in common.
func (c chain) holds(tests []test) []test {
	return slices.DeleteFunc(slices.Clone(tests), func(t test) bool {
		return c.abandoned ||
			!slices.ContainsFunc(c.tasks, func(task v8.Task) bool { return task.Function() == t.function })
	})
}

// holdsRunner reports whether a runner awaits the chain, which it does not once a test has timed out.
func (c chain) holdsRunner() bool {
	return slices.ContainsFunc(c.frames[c.outermostOwn():], func(f stack.Frame) bool { return isRunnerCode(f.File) })
}

func (c chain) outermostOwn() int { return stack.Thread{Frames: c.frames}.OutermostOwn() }

// isMain reports whether the chain is the program itself: the top level of a module, or a function named main.
func (c chain) isMain() bool {
	return !c.abandoned && (c.tasks[c.outermostOwn()].IsModuleBody() || c.frames[c.outermostOwn()].Function == "main")
}

// looksLikeMain reports whether it begins in the entry script as a main function does: without a name, or with a catch.
func (c chain) looksLikeMain(entryScript string) bool {
	task := c.tasks[len(c.tasks)-1]
	isEntry := entryScript != "" && strings.HasPrefix(pathOf(task.Function().Script()), entryScript)
	return !c.abandoned && isEntry && (c.frames[len(c.frames)-1].Function == anonymous || task.IsWatched())
}

// soleLikelyMain returns the outermost task of the chains that look like the main function, if there is no surer sign
// of that and they all have the same.
func soleLikelyMain(chains []chain, entryScript string) (main v8.Task) {
	for _, c := range chains {
		switch outermost := c.tasks[len(c.tasks)-1]; {
		case c.isMain(), c.looksLikeMain(entryScript) && main.Exists() && main != outermost:
			return v8.Task{}
		case c.looksLikeMain(entryScript):
			main = outermost
		}
	}
	return main
}
