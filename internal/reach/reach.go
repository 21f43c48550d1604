// Package reach asks whether a service is up: a TCP port that accepts, or a URL that answers GET with 2xx or 3xx.
package reach

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/timebox/timebox/internal/text"
)

// Target is a service. Neither its String nor its errors hold a URL's user, password or query.
type Target struct {
	// One of these is set.
	address string
	url     *url.URL

	refusal atomic.Pointer[string]
}

// Parse reads HOST:PORT or an http(s) URL. Its error does not repeat what may hold a secret.
func Parse(target string) (*Target, error) {
	if strings.Contains(target, "://") {
		return ParseURL(target)
	}
	if strings.ContainsAny(target, "@?/ ") {
		return nil, errors.New("give HOST:PORT, or a URL that starts with http:// or https://")
	}
	host, port, err := net.SplitHostPort(target)
	if err != nil || host == "" || !isPort(port) {
		return nil, fmt.Errorf("%q is not HOST:PORT, such as localhost:5432 or [::1]:80, or an http(s) URL", target)
	}
	return &Target{address: target}, nil
}

// ParseURL is Parse for a URL alone.
func ParseURL(target string) (*Target, error) {
	parsed, err := url.Parse(target)
	switch {
	case err != nil:
		return nil, errors.New("the URL is malformed; percent-encode special characters in its password and path")
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("the URL must start with http:// or https://")
	case parsed.Hostname() == "":
		return nil, errors.New("the URL has no host")
	case parsed.Port() != "" && !isPort(parsed.Port()):
		return nil, errors.New("the URL's port is not between 1 and 65535")
	}
	return &Target{url: parsed}, nil
}

func isPort(digits string) bool {
	port, err := strconv.ParseUint(digits, 10, 16)
	return err == nil && port > 0
}

func (t *Target) String() string {
	if t.url == nil {
		return text.OneLine(t.address)
	}
	shown := url.URL{Scheme: t.url.Scheme, Host: t.url.Host, Path: t.url.Path}
	if strings.Index(shown.Path, "@") > 1 {
		shown.Path = "/..." // It may be the rest of a password with a slash in it.
	}
	return shown.String()
}

// Refusal says how the latest try ended, or that none has. It may be called at any time.
func (t *Target) Refusal() string {
	if refusal := t.refusal.Load(); refusal != nil {
		return *refusal
	}
	return "no answer"
}

// firstPatience is how long a first try waits for its answer.
const firstPatience = 2 * time.Second

// Answers makes one try, and reports whether the service is up.
func (t *Target) Answers(ctx context.Context) bool {
	try, cancel := context.WithTimeout(ctx, firstPatience)
	defer cancel()
	return t.try(try) == nil
}

// Await tries until the service is up, and reports false if the context ends first.
func (t *Target) Await(ctx context.Context) bool {
	// A try that hangs must not use up the wait, and a server whose first answer is slow must get to give it.
	patience := firstPatience
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		try, cancel := context.WithTimeout(ctx, patience)
		err := t.try(try)
		network, fromNetwork := errors.AsType[net.Error](err)
		unanswered := try.Err() != nil || fromNetwork && network.Timeout()
		cancel()
		switch {
		case err == nil:
			return true
		case unanswered:
			patience *= 2
		default:
			t.refusal.Store(new(cause(err)))
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
}

// cause leaves out the layers of an error that repeat the target.
func cause(err error) string {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		err = operation.Err
	}
	// A peer that does not speak HTTP is quoted, and may have echoed the request.
	said, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "connect: "), ` "`)
	return text.Clip(text.OneLine(said), 160)
}

func (t *Target) try(ctx context.Context) error {
	if t.url == nil {
		connection, err := dial(ctx, "tcp", t.address)
		if err == nil {
			_ = connection.Close()
		}
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url.String(), nil)
	if err != nil {
		return err
	}
	if user := t.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	// A transport follows no redirect. Some dev servers answer only a request that accepts their pages.
	request.Header.Set("Accept", "*/*")
	response, err := (&http.Transport{Proxy: proxy, DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode < 200 || response.StatusCode > 399 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

func isLocalhost(host string) bool {
	return strings.EqualFold(strings.TrimSuffix(host, "."), "localhost")
}

func proxy(request *http.Request) (*url.URL, error) {
	if host := request.URL.Hostname(); isLocalhost(host) || net.ParseIP(host).IsUnspecified() {
		return nil, nil //nolint:nilnil // That is how a transport is told to use none.
	}
	return http.ProxyFromEnvironment(request)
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
