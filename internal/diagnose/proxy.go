package diagnose

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// Proxy is where a proxy listens.
type Proxy struct {
	host string
	port uint16
}

// ProxiesIn returns the proxies that variables such as HTTPS_PROXY name.
func ProxiesIn(env []string) (proxies []Proxy) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if name = strings.ToLower(name); !strings.HasSuffix(name, "_proxy") || strings.HasSuffix(name, "no_proxy") {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		parsed, err := url.Parse(value)
		if err != nil {
			continue
		}
		usual := map[string]string{"http": "80", "https": "443"}
		port, err := strconv.ParseUint(cmp.Or(parsed.Port(), usual[parsed.Scheme], "1080"), 10, 16)
		if err == nil {
			proxies = append(proxies, Proxy{parsed.Hostname(), uint16(port)})
		}
	}
	return proxies
}

// isAt looks up no name. It knows a proxy that has one by its port, unless any web server would have that.
func (p Proxy) isAt(peer netip.AddrPort) bool {
	address, err := netip.ParseAddr(p.host)
	switch {
	case peer.Port() != p.port:
		return false
	case err == nil:
		return address.Unmap() == peer.Addr().Unmap()
	case p.host == "localhost":
		return peer.Addr().IsLoopback()
	}
	return p.port != 80 && p.port != 443 && !peer.Addr().IsLoopback()
}

// reachedOnlyProxy reports whether a connection leads to a proxy, and has brought no more than that says by itself.
func (h *History) reachedOnlyProxy(s *inspect.Socket) bool {
	const longestGreeting = 1 << 10
	return s.Protocol == inspect.TCP && s.Received <= longestGreeting &&
		slices.ContainsFunc(h.Proxies, func(p Proxy) bool { return p.isAt(s.Remote) })
}

// ConnectDoubt says why a connect may have gone unseen, or returns "".
func (f Finding) ConnectDoubt() string {
	if f.Variant == Proxied {
		return "it is the proxy at " + f.Address + " that connects to the host"
	}
	return ""
}
