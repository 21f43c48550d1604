package reach

import (
	"bytes"
	"context"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"
	"time"
)

// serve returns the address of a loopback server that hands each client to handle, and then hangs up.
func serve(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				defer client.Close()
				handle(client)
			}()
		}
	}()
	return listener.Addr().String()
}

func target(t *testing.T, text string) *Target {
	t.Helper()
	parsed, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestAForwarderWithNothingBehindItIsNotUp(t *testing.T) {
	for name, c := range map[string]struct {
		handle func(net.Conn)
		hold   time.Duration
		want   error
	}{
		"it hangs up":            {func(net.Conn) {}, time.Minute, errHungUp},
		"it resets":              {func(c net.Conn) { _ = c.(*net.TCPConn).SetLinger(0) }, time.Minute, errHungUp},
		"it greets and hangs up": {func(c net.Conn) { _, _ = c.Write([]byte("220 hello")) }, time.Minute, nil},
		"it waits for a request": {func(c net.Conn) { _, _ = c.Read(make([]byte, 1)) }, holdTime, nil},
	} {
		err := (&try{Target: target(t, serve(t, c.handle)), hold: c.hold}).run(t.Context())
		if (err == nil) != (c.want == nil) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestOnly2xxAnd3xxAreUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.WriteHeader(status)
	}))
	defer server.Close()
	for status, want := range map[string]bool{"200": true, "302": true, "399": true, "400": false, "404": false, "503": false} {
		if got := target(t, server.URL+"/"+status).Answers(t.Context()); got != want {
			t.Errorf("status %s: up is %v", status, got)
		}
	}
}

func TestAServerThatAcceptsAndHangsIsNotSaidToRefuse(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	service := target(t, "http://"+serve(t, func(c net.Conn) {
		_, _ = c.Read(make([]byte, 1))
		cancel()
		<-t.Context().Done()
	}))
	service.refusal.Store(new("connection refused"))
	if service.Await(ctx) || service.Refusal() != "it accepts, but does not answer" {
		t.Errorf("the refusal is %q", service.Refusal())
	}
}

func TestAServerThatIsSlowerThanTheFirstTryGetsToAnswer(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(40 * time.Millisecond) // The delay is the input.
	}))
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if service := target(t, server.URL); !service.await(ctx, 5*time.Millisecond) {
		t.Errorf("the refusal is %q", service.Refusal())
	}
}

func TestASlowServerThatIsThereAlreadyIsNoticed(t *testing.T) {
	const connectTimeout = 300 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		time.Sleep(2 * connectTimeout) // The delay is the input.
	}))
	defer server.Close()
	if !target(t, server.URL).answers(t.Context(), connectTimeout) {
		t.Error("it counts as absent")
	}
}

func TestCertificatesAreCheckedExceptOnLoopback(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	if !target(t, server.URL).Answers(t.Context()) {
		t.Error("a server with its own certificate is not up")
	}
	if isLoopback(&net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}) {
		t.Error("another host counts as loopback")
	}
}

func TestAPeerThatSpeaksFirstWritesNothingToTheLog(t *testing.T) {
	var logged bytes.Buffer
	log.SetOutput(&logged)
	service := target(t, "http://"+serve(t, func(c net.Conn) { _, _ = c.Write([]byte("220 hello\r\n")) }))
	for range 2000 {
		if service.Answers(t.Context()) {
			t.Fatal("it is up")
		}
	}
	if log.SetOutput(os.Stderr); logged.Len() > 0 {
		t.Errorf("the log has %.200q", logged.String())
	}
}
