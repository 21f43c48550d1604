//go:build linux && !standin

package java

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/stacktest"
	"github.com/timebox/timebox/internal/sys/inspect"
)

var others = flag.String("javas", "", "more JVMs to test, separated by commas, each with javac beside it")

type stuck = stacktest.Want

// read is the reader as the engine would use it.
func read(ctx context.Context, target stack.Target) (*stack.Dump, error) {
	return Reader(func() error { return stacktest.Signal(target.Process(), syscall.SIGQUIT) })(ctx, target)
}

const appFile, app = "src/main/java/shop/App.java", `package shop;
import java.util.concurrent.*;
public class App {
  static final CountDownLatch both = new CountDownLatch(2);
  static void move(Object a, Object b) {
    synchronized (a) {
      both.countDown();
      while (both.getCount() > 0) {}
      synchronized (b) { both.countDown(); } // at: deadlock
    }
  }
  static void take() { new Semaphore(0).acquireUninterruptibly(); } // at: take
  static void tick() { for (;;) java.util.concurrent.locks.LockSupport.parkNanos(60000000000L); } // at: timed
  static void idle() { new Thread(() -> { try { new LinkedBlockingQueue<Object>().take(); } catch (Exception e) {} }).start(); }
  public static void main(String[] args) throws Exception {
    if (!args[0].equals("spin")) System.out.println("up");
    Thread ticker = new Thread(App::tick); ticker.setDaemon(true); ticker.start();
    Object a = new Object(), b = new Object();
    switch (args[0]) {
      case "deadlock": new Thread(() -> move(a, b)).start(); new Thread(() -> move(b, a)).start(); take();
      case "join": Thread t = new Thread(App::take); t.start(); t.join();
      case "future": Executors.newSingleThreadExecutor().submit(App::take).get();
      case "latch": idle(); new Thread(App::take).start(); new CountDownLatch(1).await();
      case "unkept": idle(); new CompletableFuture<Object>().get(); // at: unkept
      case "returned": new Thread(App::take).start(); return;
      case "timed": tick();
      case "accept": new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress()).accept(); // at: accept
      case "child": new ProcessBuilder("sleep", "60").start().waitFor(); // at: child
      case "spin": System.out.println("up"); for (long i = 1; i != 0; i += 2) {} // at: spin
    }
  }
}`

// compile gives the folder of classes.
func compile(t *testing.T, java, source, name, classPath string) string {
	found, err := exec.LookPath(java)
	javac := filepath.Join(filepath.Dir(found), "javac")
	_, missing := exec.LookPath(javac)
	if err != nil || missing != nil {
		t.Skipf("needs %s and javac", java)
	}
	classes := stacktest.Files{name: source}.Write(t)
	stacktest.Run(t, classes, javac, "-J-XX:TieredStopAtLevel=1", "-cp", classPath, "-d", classes, name)
	return classes
}

// start runs a JVM until it prints "up", and ends it so that it removes its files.
func start(t *testing.T, files stacktest.Files, command ...string) *stacktest.Program {
	program := stacktest.Start(t, files, command...)
	program.Prints("up\n")
	t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/.java_pid%d", program.PID)) })
	return program
}

func checkUnharmed(t *testing.T, program *stacktest.Program) {
	t.Helper()
	_, err := os.Lstat(fmt.Sprintf("/tmp/.attach_pid%d", program.PID))
	if err == nil {
		t.Error("the trigger was left")
	}
	if !strings.HasSuffix(program.Output(), "up\n") || program.Processes()[0].State == inspect.Zombie {
		t.Errorf("it has ended or printed more: %s", program.Output())
	}
}

func refuseQuit(t *testing.T) func() error {
	return func() error {
		t.Error("QUIT was asked for")
		return errors.New("refused")
	}
}

func TestJVM(t *testing.T) {
	stacktest.Each(t, "java", *others, func(t *testing.T, java string) {
		classes := compile(t, java, app, "App.java", ".")
		run := func(t *testing.T, hang string, prefix ...string) *stacktest.Program {
			return start(t, stacktest.Files{appFile: app}, append(prefix, "-cp", classes, "shop.App", hang)...).Settle(hang == "spin")
		}
		taking := stuck{Function: "shop.App.take", Mark: "at: take", Wait: stack.Blocked}
		for hang, want := range map[string]stuck{
			"deadlock": {Function: "shop.App.move", Mark: "at: deadlock", Wait: stack.Blocked},
			"join":     taking,
			"future":   taking,
			"latch":    taking,
			"unkept":   {Function: "shop.App.main", Mark: "at: unkept", Wait: stack.Blocked},
			"returned": {Function: "shop.App.take", Mark: "at: take", Wait: stack.Blocked, MainReturned: true},
			"timed":    {Function: "shop.App.tick", Mark: "at: timed", Wait: stack.Timed},
			"accept":   {Function: "shop.App.main", Mark: "at: accept", Wait: stack.ForClient},
			"child":    {Function: "shop.App.main", Mark: "at: child", Wait: stack.ForChild},
			"spin":     {Function: "shop.App.main", Mark: "at: spin", Wait: stack.Running},
		} {
			t.Run(hang, func(t *testing.T) {
				program := run(t, hang, java)
				program.Expect(read, want)
				checkUnharmed(t, program)
			})
		}

		t.Run("undisturbed until its socket is open", func(t *testing.T) {
			program := run(t, "join", java)
			_, err := Reader(nil)(t.Context(), program.Root())
			if err == nil {
				t.Error("it was read without a socket")
			}
			program.Expect(read, taking)
			program.Expect(Reader(nil), taking)
		})
		for _, command := range [][]string{
			{java, "-XX:+DisableAttachMechanism"},
			{"env", "JAVA_TOOL_OPTIONS=-XX:+DisableAttachMechanism", java},
			{java, "-XX:-UsePerfData"},
			{java, "-Xrs"},
		} {
			t.Run("no QUIT with "+command[1], func(t *testing.T) {
				program := run(t, "join", command...)
				_, err := Reader(refuseQuit(t))(t.Context(), program.Root())
				if (err == nil) != (command[1] == "-Xrs") {
					t.Errorf("error: %v", err)
				}
				checkUnharmed(t, program)
			})
		}
		t.Run("no QUIT once its socket was removed", func(t *testing.T) {
			program := run(t, "join", java)
			program.Expect(read, taking)
			_ = os.Remove(fmt.Sprintf("/tmp/.java_pid%d", program.PID))
			_, err := Reader(refuseQuit(t))(t.Context(), program.Root())
			if err == nil {
				t.Error("no error")
			}
		})
		t.Run("another's socket", func(t *testing.T) {
			program := run(t, "join", java)
			listener, err := net.Listen("unix", fmt.Sprintf("/tmp/.java_pid%d", program.PID))
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			_, err = Reader(refuseQuit(t))(t.Context(), program.Root())
			if !strings.Contains(fmt.Sprint(err), "another process") {
				t.Errorf("error: %v", err)
			}
		})
		t.Run("QUIT arrives after the caller has given up", func(t *testing.T) {
			program := run(t, "join", java)
			target := program.Root()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := Reader(func() error { cancel(); return nil })(ctx, target)
			if !errors.Is(err, context.Canceled) {
				t.Fatalf("error: %v", err)
			}
			_ = stacktest.Signal(target.Process(), syscall.SIGQUIT)
			program.Until("the trigger to go", func() bool {
				_, err := os.Lstat(fmt.Sprintf("/tmp/.attach_pid%d", program.PID))
				return err != nil
			})
			checkUnharmed(t, program)
		})
	})
}

func TestSourceLauncherFromItsFirstMoment(t *testing.T) {
	const source = "package a.b;\nclass Main {\n  public static void main(String[] a) throws Exception {\n    System.out.println(\"up\"); Thread.sleep(60000); // HERE\n  }\n}"
	program := stacktest.Start(t, stacktest.Files{"tools/Main.java": source}, "java", "tools/Main.java")
	t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/.java_pid%d", program.PID)) })
	program.Until("its main function", func() bool {
		_, _ = read(t.Context(), program.Root())
		return program.Output() != ""
	})
	program.Settle(false).Expect(read, stuck{Function: "a.b.Main.main", Wait: stack.Timed})
	if program.Output() != "up\n" {
		t.Errorf("output: %s", program.Output())
	}
}

func TestJUnit4InAModule(t *testing.T) {
	const jars = "/usr/share/java/junit4.jar:/usr/share/java/hamcrest.jar"
	const source = `package shop;
public class CartTest {
  void drain() { new java.util.concurrent.Semaphore(0).acquireUninterruptibly(); } // HERE
  @org.junit.Test public void empties() { System.out.println("up"); drain(); }
}`
	_, err := os.Stat(filepath.SplitList(jars)[0])
	if err != nil {
		t.Skip("needs Debian's junit4")
	}
	classes := compile(t, "java", source, "CartTest.java", jars)
	files := stacktest.Files{"cart/src/test/java/shop/CartTest.java": source}
	start(t, files, "java", "-cp", classes+":"+jars, "org.junit.runner.JUnitCore", "shop.CartTest").Settle(false).
		Expect(read, stuck{Function: "shop.CartTest.drain", Test: "shop.CartTest.empties", Wait: stack.Blocked})
}

func TestAnotherRuntime(t *testing.T) {
	program := stacktest.Start(t, nil, "sleep", "60")
	program.Settle(false)
	_, err := Reader(refuseQuit(t))(t.Context(), program.Root())
	if !errors.Is(err, stack.ErrOtherRuntime) {
		t.Error(err)
	}
}

func FuzzDump(f *testing.F) {
	f.Add(`"main" #1 [7] prio=5 tid=0x1 nid=7 waiting
   java.lang.Thread.State: BLOCKED (on object monitor)
	at java.lang.Thread.join(java.base@17/Thread.java:1)
	at a.B.test(B.java:5)
	at a.B$$Lambda/0x1.run(Unknown Source)
	at junit.framework.TestCase.runTest(TestCase.java:177)

"DestroyJavaVM" #2 daemon nid=0x8

Found one Java-level deadlock:
"main":
`)
	target := stacktest.Start(f, nil, "sleep", "3600").Root()
	f.Fuzz(func(t *testing.T, text string) {
		stacktest.CheckShape(t, explain(parseDump(text), newSources(t.Context(), target, "", "")))
	})
}
