package java

import (
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

func explain(threads []*thread, sources *sources) *stack.Dump {
	dump := &stack.Dump{}
	for _, t := range threads {
		// The launcher's thread takes this name once main is over.
		dump.MainReturned = dump.MainReturned || t.name == "DestroyJavaVM"
		for _, c := range t.calls {
			sources.locate(c)
		}
	}
	var all []stack.Candidate
	var listed []*thread
	for _, t := range threads {
		c := describe(t, sources)
		if len(c.Frames) > 0 && (c.Own || !t.daemon) {
			all, listed = append(all, c), append(listed, t)
		}
	}
	for i, t := range listed {
		if isAwaited := awaitedBy(t, listed); isAwaited != nil {
			all[i].Awaits = func(other int) bool { return isAwaited(listed[other]) }
		}
	}
	dump.Threads = stack.Rank(all)
	stack.NameSoleTest(dump.Threads)
	return dump
}

func describe(t *thread, sources *sources) stack.Candidate {
	c := stack.Candidate{Main: t.name == "main"}
	for _, call := range t.calls {
		c.Frames = append(c.Frames, sources.frame(call))
	}
	if slices.ContainsFunc(sources.target.Process().Threads, func(s inspect.Thread) bool { return s.ID == t.id }) {
		c.ID = t.id
	}
	c.Own, c.Test, c.Wait = stack.HasOwn(c.Frames), testName(c.Frames), waitOf(t)
	c.Culprit, c.Background = c.Own && t.deadlocked, c.Wait == stack.Timed || c.Wait == stack.ForClient
	c.TakesLock, c.Idle, c.Sleeps, c.WaitRank = t.takesLock(), t.isIdle(), c.Wait == stack.Timed, waitRank(t)
	return c
}

// isInside reports whether the JDK's calls at the top of the stack include one with such a prefix.
func (t *thread) isInside(methods ...string) bool {
	for _, c := range t.calls {
		if !c.inJDK {
			break
		}
		if stack.HasPrefix(c.method, methods...) {
			return true
		}
	}
	return false
}

func waitOf(t *thread) stack.Wait {
	switch {
	case t.isInside("java.lang.ProcessImpl.waitFor", "java.lang.UNIXProcess.waitFor"):
		return stack.ForChild
	case t.isInside("java.net.ServerSocket.accept", "sun.nio.ch.ServerSocketChannelImpl.accept"):
		return stack.ForClient
	case t.isInside("java.net.Socket", "sun.nio.ch.SocketChannelImpl.",
		"java.io.FileInputStream.read", "jdk.internal.net.http.HttpClientImpl.send"):
		return stack.ForIO
	case t.state == "BLOCKED" || t.state == "WAITING":
		return stack.Blocked
	case t.state == "TIMED_WAITING":
		return stack.Timed
	case t.state == "RUNNABLE" && len(t.calls) > 0 && t.calls[0].line > 0:
		// A thread in a native method counts as runnable whatever it does there.
		return stack.Running
	}
	return stack.Unclear
}

// testName is the user's outermost method inside the call with which JUnit runs a test, or "". It disowns
// the frames beneath that call.
func testName(frames []stack.Frame) string {
	runner := slices.IndexFunc(frames, func(f stack.Frame) bool {
		return stack.HasPrefix(f.Function, "junit.framework.TestCase.runTest",
			"org.junit.internal.runners.statements.InvokeMethod.evaluate",
			"org.junit.jupiter.engine.extension.TimeoutExtension.interceptTest")
	})
	for _, f := range slices.Backward(frames[:max(runner, 0)]) {
		if f.Own {
			stack.Disown(frames[runner:])
			return f.Function
		}
	}
	return ""
}
