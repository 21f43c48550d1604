package inspector

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/sys/inspect"
)

const defaultPort, anyPort = 9229, 0

// endpoint is where a process's options put its inspector.
type endpoint struct {
	port uint16
	// exposed means that its host is not a loopback address.
	exposed bool
}

func (e endpoint) is(address netip.AddrPort) bool {
	return address.Addr().IsLoopback() && (e.port == anyPort || e.port == address.Port())
}

func (e endpoint) isTaken() bool {
	_, busy, _ := inspect.Listeners(int(e.port))
	return busy
}

// parseOptions reads values of the form PORT, HOST or HOST:PORT.
func parseOptions(words []string) endpoint {
	found := endpoint{port: defaultPort}
	for i, word := range words {
		option, value, joined := strings.Cut(strings.ReplaceAll(word, `"`, ""), "=")
		option = strings.ReplaceAll(option, "_", "-")
		needsValue := option == "--inspect-port" || option == "--debug-port"
		if needsValue && !joined && i+1 < len(words) {
			value = words[i+1]
		}
		if value == "" ||
			!needsValue && !slices.Contains([]string{"--inspect", "--inspect-brk", "--inspect-wait"}, option) {
			continue
		}
		host, colon := value, strings.LastIndexByte(value, ':')
		port, err := strconv.ParseUint(value[colon+1:], 10, 16)
		if err == nil {
			host, found.port = value[:max(colon, 0)], uint16(port)
		}
		found.exposed = found.exposed || !slices.Contains([]string{"", "localhost", "127.0.0.1", "[::1]"}, host)
	}
	return found
}
