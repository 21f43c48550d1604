package inspector

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/sys/inspect"
)

//go:embed probe.js
var probe string

// closing closes the inspector now, and again within two turns of the event loop. USR1 both interrupts running
// code and queues an event, and that event would open the inspector a second time.
const closing = "setImmediate(() => setImmediate(() => process._debugEnd())); process._debugEnd()"

const maxMessage = 1 << 20

// finding is what the probe gives.
type finding struct {
	stack     string
	resources []string
}

// farewell says what becomes of the inspector after a visit.
type farewell bool

const leaveOpen, closeAfter farewell = false, true

// visit runs the probe in the inspector at an address that the process has been seen to own.
func visit(ctx context.Context, address netip.AddrPort, pid int, then farewell) (finding, error) {
	conn, err := connect(ctx, address)
	if err != nil {
		return finding{}, err
	}
	defer func() { _ = conn.CloseNow() }()
	reply, err := evaluate(ctx, conn, probe)
	if then == closeAfter {
		// Leaving does not close it. No answer comes, since this ends the connection.
		_, _ = evaluate(ctx, conn, closing)
		_ = conn.CloseNow()
		_ = stack.Poll(ctx, func() bool {
			addresses, _ := inspect.ListeningAddresses(pid)
			return !slices.Contains(addresses, address)
		})
	}
	if err != nil {
		return finding{}, err
	}
	return parseReply(reply)
}

func connect(ctx context.Context, address netip.AddrPort) (*websocket.Conn, error) {
	// Neither a proxy nor a redirect may lead away from this address.
	client := &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return errors.New("a redirect") },
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address.String()+"/json/list", nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	list, err := io.ReadAll(io.LimitReader(response.Body, maxMessage))
	if err != nil {
		return nil, err
	}
	session := gjson.GetBytes(list, "0.id").Str
	if session == "" {
		return nil, errors.New("something else listens on its port")
	}
	conn, _, err := websocket.Dial(ctx, "ws://"+address.String()+"/"+url.PathEscape(session),
		&websocket.DialOptions{HTTPClient: client})
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxMessage)
	return conn, nil
}

// evaluate gives the next reply. No events come, since none have been asked for.
func evaluate(ctx context.Context, conn *websocket.Conn, expression string) ([]byte, error) {
	type parameters struct {
		Expression    string `json:"expression"`
		ReturnByValue bool   `json:"returnByValue"`
		Silent        bool   `json:"silent"`
	}
	request, err := json.Marshal(struct {
		ID     int        `json:"id"`
		Method string     `json:"method"`
		Params parameters `json:"params"`
	}{1, "Runtime.evaluate", parameters{expression, true, true}})
	if err != nil {
		return nil, err
	}
	err = conn.Write(ctx, websocket.MessageText, request)
	if err != nil {
		return nil, err
	}
	_, reply, err := conn.Read(ctx)
	return reply, err
}

func parseReply(reply []byte) (finding, error) {
	value := gjson.GetBytes(reply, "result.result.value")
	if !value.IsObject() {
		return finding{}, errors.New("the process could not run the probe")
	}
	found := finding{stack: value.Get("stack").Str}
	for _, resource := range value.Get("resources").Array() {
		found.resources = append(found.resources, resource.Str)
	}
	return found, nil
}
