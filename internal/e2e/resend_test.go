//go:build unix

package e2e

import (
	"net"
	"strconv"
	"testing"
)

func TestAConnectIsRetriedOnlyIfNoRequestCanHaveArrived(t *testing.T) {
	const setUp = "import os, signal, socket, sys, time\ndead, live = (('127.0.0.1', int(port)) for port in sys.argv[1:])\n"
	for name, c := range map[string]struct {
		client   string
		attempts int
		phase    string
	}{
		"it dies of the signal":       {"", 2, "connect"},
		"it waits until KILL":         {"signal.signal(15, signal.SIG_IGN)", 2, "connect"},
		"it had made another request": {"s = socket.create_connection(live); time.sleep(0.3); s.close()", 1, "connect"},
		"it connects in its grace": {
			"signal.signal(15, lambda *_: (socket.create_connection(live), time.sleep(600)))", 1, "execution",
		},
		"it ends by itself in its grace": {"signal.signal(15, lambda *_: (time.sleep(0.5), os._exit(1)))", 1, "execution"},
		"it ends well at once":           {"signal.signal(15, lambda *_: os._exit(0))", 1, "execution"},
	} {
		t.Run(name, func(t *testing.T) {
			need(t, "python3")
			b := newBox(t)
			dead, err := blackHole("127.0.0.1", t.Cleanup)
			must(t, err)
			live, err := net.Listen("tcp", "127.0.0.1:0")
			must(t, err)
			defer live.Close()
			r := b.run("--retries", "1", "--retry-delay", "0", "--retry-on", "connect", "--connect-timeout", "0.3", "-k", "1.5",
				"python3", "-c", setUp+c.client+"\nsocket.create_connection(dead)", strconv.Itoa(dead), strconv.Itoa(live.Addr().(*net.TCPAddr).Port))
			r.fails("CONNECT_TIMEOUT").is("meta.attempts", c.attempts).is("error.phase", c.phase)
			if c.attempts == 1 {
				r.warns("NOT_RETRIED")
			}
		})
	}
}
