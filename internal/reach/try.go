package reach

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// try is one question to a service.
type try struct {
	*Target
	// hold is how long a connection must stay open if its peer says nothing.
	hold time.Duration
	// accepted is set once a connection is made.
	accepted atomic.Bool
	// proxied means that this connection is only to a proxy.
	proxied atomic.Bool
}

// run returns nil if the service is up.
func (t *try) run(ctx context.Context) error {
	ask := t.get
	if t.url == nil {
		ask = t.connect
	}
	err := ask(ctx)
	if isForbidden(err) {
		t.refusal.Store(new(cause(err)))
		t.forbidden.Store(true)
	}
	return err
}

var errHungUp = errors.New("it accepts and hangs up, as a forwarder does that has nothing behind it")

func (t *try) connect(ctx context.Context) error {
	connection, err := t.dial(ctx, "tcp", t.address)
	if err != nil {
		return err
	}
	defer connection.Close()
	_ = connection.SetReadDeadline(time.Now().Add(t.hold))
	stop := context.AfterFunc(ctx, func() { _ = connection.Close() })
	defer stop()
	n, err := connection.Read(make([]byte, 1))
	switch {
	case n > 0 || errors.Is(err, os.ErrDeadlineExceeded):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return errHungUp
}

func (t *try) get(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url.String(), nil)
	if err != nil {
		return err
	}
	if user := t.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	// Some dev servers answer only a request that accepts their pages.
	request.Header.Set("Accept", "*/*")
	// A transport follows no redirect.
	transport := http.Transport{
		Proxy: t.proxy, DialContext: t.dialPlain, DialTLSContext: t.dialTLS, DisableKeepAlives: true,
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, tunnel *http.Response) error {
			return t.judge(tunnel)
		},
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	return t.judge(response)
}

func (t *try) judge(response *http.Response) error {
	switch {
	case response.StatusCode >= 200 && response.StatusCode <= 399:
		return nil
	case !t.proxied.Load():
		return fmt.Errorf("status %d", response.StatusCode)
	case blockedByProxy(response):
		return errBlocked
	}
	// A proxy answers for a host that it cannot reach.
	return fmt.Errorf("status %d, from the proxy or the host behind it", response.StatusCode)
}

func isLocalhost(host string) bool {
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

func (t *try) proxy(request *http.Request) (*url.URL, error) {
	if host := request.URL.Hostname(); isLocalhost(host) || net.ParseIP(host).IsUnspecified() {
		return nil, nil //nolint:nilnil // That is how a transport is told to use none.
	}
	proxy, err := http.ProxyFromEnvironment(request)
	t.proxied.Store(proxy != nil)
	return proxy, err
}

func (t *try) dial(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := dial(ctx, network, address)
	t.accepted.Store(err == nil)
	return connection, err
}

// dial takes localhost for both loopback addresses, whatever the hosts file says.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	var dialer net.Dialer
	host, port, _ := net.SplitHostPort(address)
	if !isLocalhost(host) {
		return dialer.DialContext(ctx, network, address)
	}
	brief := net.Dialer{Timeout: 500 * time.Millisecond}
	connection, err := brief.DialContext(ctx, network, net.JoinHostPort("127.0.0.1", port))
	if err == nil {
		return connection, nil
	}
	connection, secondErr := dialer.DialContext(ctx, network, net.JoinHostPort("::1", port))
	if secondErr != nil {
		return nil, err // A machine without IPv6 has nothing to add.
	}
	return connection, nil
}

func (t *try) dialPlain(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := t.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return askingFirst(connection), nil
}

// dialTLS checks no certificate on loopback, where a dev server makes its own and nobody can come between.
func (t *try) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	connection, err := t.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	secure := tls.Client(connection,
		&tls.Config{ServerName: host, InsecureSkipVerify: isLoopback(connection.RemoteAddr())})
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = connection.Close()
		return nil, err
	}
	return askingFirst(secure), nil
}

func isLoopback(address net.Addr) bool {
	peer, ok := address.(*net.TCPAddr)
	return ok && (peer.IP.IsLoopback() || peer.IP.IsUnspecified())
}

// askFirst is a connection that reads nothing until it has been written to. If a peer speaks before the
// request, as a database or a mail server does, a transport writes to the process's log.
type askFirst struct {
	net.Conn
	asked   chan struct{}
	unblock func()
}

func askingFirst(connection net.Conn) net.Conn {
	asked := make(chan struct{})
	return &askFirst{connection, asked, sync.OnceFunc(func() { close(asked) })}
}

func (c *askFirst) Read(p []byte) (int, error) {
	<-c.asked
	return c.Conn.Read(p)
}

func (c *askFirst) Write(p []byte) (int, error) {
	defer c.unblock()
	return c.Conn.Write(p)
}

func (c *askFirst) Close() error {
	defer c.unblock()
	return c.Conn.Close()
}
