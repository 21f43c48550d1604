package java

import (
	"cmp"
	"slices"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// suspect is a thread with what decides its rank.
type suspect struct {
	stack.Thread
	entry *thread
	own   bool
}

func explain(threads []*thread, sources *sources) *stack.Dump {
	dump := &stack.Dump{Runtime: stack.Java}
	for _, t := range threads {
		// The launcher's thread takes this name once main is over.
		dump.MainReturned = dump.MainReturned || t.name == "DestroyJavaVM"
		for _, c := range t.calls {
			sources.locate(c)
		}
	}
	var suspects []*suspect
	var tests []string
	for _, t := range threads {
		s := describe(t, sources)
		if len(s.Frames) > 0 && (s.own || !t.daemon) {
			suspects = append(suspects, s)
		}
		if s.Test != "" {
			tests = append(tests, s.Test)
		}
	}
	slices.SortStableFunc(suspects, func(a, b *suspect) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, s := range suspects {
		dump.Threads = append(dump.Threads, s.Thread)
	}
	// A thread that outranks the only running test is what holds that test up.
	if len(tests) == 1 {
		dump.Threads[0].Test = tests[0]
	}
	return dump
}

func describe(t *thread, sources *sources) *suspect {
	s := &suspect{entry: t}
	for _, c := range t.calls {
		s.Frames = append(s.Frames, sources.frame(c))
	}
	s.own, s.Test, s.Wait = stack.HasOwn(s.Frames), testName(s.Frames), waitOf(t)
	if slices.ContainsFunc(sources.target.Process().Threads, func(system inspect.Thread) bool { return system.ID == t.id }) {
		s.ID = t.id
	}
	return s
}

// rank puts a test's or the main thread first, unless that only waits for other threads. Even then
// it stays ahead of those that look like a ticker or a server.
func (s *suspect) rank() int {
	leads := s.Test != "" || s.entry.name == "main"
	waitsForThreads := s.entry.isInside("java.lang.Thread.join", "java.util.concurrent.FutureTask.get", "java.util.concurrent.CompletableFuture.get",
		"java.util.concurrent.CompletableFuture.join", "java.util.concurrent.ForkJoinTask.", "java.util.concurrent.ThreadPoolExecutor.awaitTermination")
	switch {
	case !s.own:
		return 6
	case s.entry.deadlocked && leads:
		return 0
	case s.entry.deadlocked:
		return 1
	case leads && !waitsForThreads:
		return 2
	case leads:
		return 4
	case s.Wait == stack.Timed || s.Wait == stack.ForClient:
		return 5
	}
	return 3
}

// isInside reports whether the JDK's calls at the top of the stack include one with such a prefix.
func (t *thread) isInside(methods ...string) bool {
	for _, c := range t.calls {
		if !c.inJDK {
			break
		}
		if hasPrefix(c.method, methods...) {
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
	case t.isInside("java.net.Socket", "sun.nio.ch.SocketChannelImpl.", "java.io.FileInputStream.read", "jdk.internal.net.http.HttpClientImpl.send"):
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

// testName is the user's outermost method inside the call with which JUnit runs a test, or "".
func testName(frames []stack.Frame) string {
	runner := slices.IndexFunc(frames, func(f stack.Frame) bool {
		return hasPrefix(f.Function, "junit.framework.TestCase.runTest", "org.junit.internal.runners.statements.InvokeMethod.evaluate",
			"org.junit.jupiter.engine.extension.TimeoutExtension.interceptTest")
	})
	for _, f := range slices.Backward(frames[:max(runner, 0)]) {
		if f.Own {
			return f.Function
		}
	}
	return ""
}
