// Package reach asks whether a service is up: a TCP port that keeps a connection, or a URL that answers GET with 2xx or
// 3xx.
package reach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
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

	refusal   atomic.Pointer[string]
	forbidden atomic.Bool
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

// Port is the number of a URL's port.
func (t *Target) Port() string {
	if t.url.Port() == "" && t.url.Scheme == "https" {
		return "443"
	}
	return cmp.Or(t.url.Port(), "80")
}

// Refusal says how the latest try ended, or that none has. It may be called at any time.
func (t *Target) Refusal() string {
	if refusal := t.refusal.Load(); refusal != nil {
		return *refusal
	}
	return noAnswer
}

// Forbidden reports whether a try has shown that a sandbox allows no connection to it. Refusal then says how.
func (t *Target) Forbidden() bool { return t.forbidden.Load() }

const (
	noAnswer = "no answer"
	// firstTimeout is how long a first try waits for its answer.
	firstTimeout = 2 * time.Second
	// holdTime is far more than a forwarder such as Docker's takes to find that nothing is behind it.
	holdTime = 200 * time.Millisecond
)

// Answers makes one try, and reports whether the service is up. A server that accepts has until the context
// ends for its answer.
func (t *Target) Answers(ctx context.Context) bool { return t.answers(ctx, firstTimeout) }

func (t *Target) answers(ctx context.Context, connectTimeout time.Duration) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	one := &try{Target: t, hold: holdTime}
	defer time.AfterFunc(connectTimeout, func() {
		if !one.accepted.Load() {
			cancel()
		}
	}).Stop()
	return one.run(ctx) == nil
}

// Await tries until the service is up. It reports false if the context ends first, or at once if that is forbidden.
func (t *Target) Await(ctx context.Context) bool { return t.await(ctx, firstTimeout) }

// await gives the first try that timeout.
func (t *Target) await(ctx context.Context, timeout time.Duration) bool {
	hold := holdTime
	if deadline, ok := ctx.Deadline(); ok {
		hold = min(hold, time.Until(deadline)/2)
	}
	// A try that hangs must not use up the wait, and a server whose first answer is slow must get to give it.
	lastAccepted := false
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		began, one := time.Now(), &try{Target: t, hold: hold}
		limited, cancel := context.WithTimeout(ctx, timeout)
		err := one.run(limited)
		network, fromNetwork := errors.AsType[net.Error](err)
		unanswered := limited.Err() != nil || fromNetwork && network.Timeout()
		cancel()
		switch {
		case err == nil:
			return true
		case t.Forbidden():
			return false
		case !unanswered:
			t.refusal.Store(new(cause(err)))
		case ctx.Err() != nil && lastAccepted:
			// The end of the wait has cut this try short, and the server's last answer says more.
		case one.accepted.Load() && one.proxied.Load():
			t.refusal.Store(new("no answer through the proxy"))
		case one.accepted.Load():
			t.refusal.Store(new("it accepts, but does not answer"))
		case time.Since(began) > holdTime:
			t.refusal.Store(new(noAnswer))
		}
		if lastAccepted = one.accepted.Load(); unanswered {
			timeout *= 2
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
	if operation, ok := errors.AsType[*net.OpError](err); ok && operation.Op == "proxyconnect" {
		return "the proxy: " + cause(operation.Err)
	}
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
