package hangs

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"
)

func ready() { fmt.Println("ready") }

func TestReceive(t *testing.T) {
	go func() {
		for range time.Tick(time.Hour) {
		}
	}()
	ready()
	<-make(chan int) // at: receive
}

type store[T any] struct{ mu sync.Mutex }

func (s *store[T]) size() {
	s.mu.Lock() // at: lock
}

func TestInlinedLock(t *testing.T) {
	defer httptest.NewServer(http.NotFoundHandler()).Close()
	s := new(store[int])
	s.size()
	ready()
	s.size()
}

func TestSubtests(t *testing.T) {
	t.Run("waits its turn", func(t *testing.T) { t.Parallel() })
	t.Run("outer", func(t *testing.T) { t.Run("inner one", stuck) })
}

func stuck(*testing.T) {
	var group sync.WaitGroup
	group.Add(1)
	ready()
	group.Wait() // at: group
}

func TestSleep(t *testing.T) {
	ready()
	time.Sleep(time.Hour) // at: sleep
}

func TestTimer(t *testing.T) {
	ready()
	select { // at: timer
	case <-make(chan int):
	case <-time.After(time.Hour):
	}
}

func TestSelect(t *testing.T) {
	ready()
	select { // at: select
	case <-make(chan int):
	case make(chan string) <- "":
	}
}

func TestAccept(t *testing.T) {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	ready()
	listener.Accept() // at: accept
}

func TestRequest(t *testing.T) {
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	defer listener.Close()
	ready()
	http.Get("http://" + listener.Addr().String()) // at: request
}

// serveHTTP2 answers with a head at most, and then sleeps.
func serveHTTP2(head bool) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if head {
			w.(http.Flusher).Flush()
		}
		ready()
		time.Sleep(time.Hour)
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	return server
}

func TestHTTP2Request(t *testing.T) {
	server := serveHTTP2(false)
	server.Client().Get(server.URL) // at: HTTP/2 request
}

func TestHTTP2Body(t *testing.T) {
	server := serveHTTP2(true)
	response, _ := server.Client().Get(server.URL)
	response.Body.Read(make([]byte, 1)) // at: HTTP/2 body
}

func TestSystemCall(t *testing.T) {
	var ends [2]int
	syscall.Pipe(ends[:])
	ready()
	syscall.Read(ends[0], make([]byte, 1)) // at: read
}

func TestChild(t *testing.T) {
	cat := exec.Command("cat")
	cat.StdinPipe()
	cat.Start()
	ready()
	cat.Wait() // at: child
}

var count int

func spin() {
	for ready(); count >= 0; count = (count + 1) % 9 { // at: spin, which ALSO shows without a stop while it is preempted
	}
}

func TestSpin(t *testing.T) { spin() }

func TestEmptyLoop(t *testing.T) {
	ready()
	for { // at: empty
	}
}

func TestWorkerSpins(t *testing.T) {
	go spin()
	select {}
}

func TestClock(t *testing.T) {
	for ready(); time.Now().Year() > 0; { // at: clock
	}
}

func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
	}
	ready()
	select {} // at: deep
}

func TestDeep(t *testing.T) { descend(5000) }

func TestCrowd(t *testing.T) {
	var size int
	fmt.Sscan(os.Getenv("CROWD"), &size)
	var started sync.WaitGroup
	started.Add(size)
	for i := 0; i < size; i++ {
		go func() {
			started.Done()
			select {}
		}()
	}
	started.Wait()
	t.Run("last", stuck)
}

func early(leave, left chan int) { left <- <-leave }
func sleeper()                   { time.Sleep(time.Hour) }
func reader(pipe *os.File)       { pipe.Read(make([]byte, 1)) }
func older(held *sync.Mutex)     { go grandchild(); held.Lock() }
func newer()                     { select {} }
func grandchild()                { time.Sleep(time.Hour) }

// With one processor, goroutines are numbered as they start, and newer takes early's place in the runtime's list.
func TestTies(t *testing.T) {
	leave, left, held := make(chan int), make(chan int), new(sync.Mutex)
	pipe, writer, _ := os.Pipe()
	defer writer.Close()
	held.Lock()
	go early(leave, left)
	go sleeper()
	go reader(pipe)
	go older(held)
	close(leave)
	<-left
	runtime.Gosched()
	go newer()
	ready()
	select {} // at: ties
}

func Example() {
	fmt.Fprintln(stdout, "ready")
	select {} // at: example
	// Output:
}

var stdout = os.Stdout
