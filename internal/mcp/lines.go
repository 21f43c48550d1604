package mcp

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// lineTransport carries one JSON-RPC message or batch a line. It takes the place of the SDK's transport, which ends
// the session at any line that it cannot use. Here such a line gets an error, and the SDK sees only sound messages.
type lineTransport struct {
	// ended is closed at the end of the input, at once. The SDK is told only when every call has been answered,
	// since it sends nothing after that.
	ended chan struct{}

	in         *bufio.Reader
	messages   chan jsonrpc.Message
	closed     chan struct{}
	closeOnce  sync.Once
	unanswered sync.WaitGroup

	callsMu sync.Mutex
	// calls maps the id of each call in flight to the reply that its answer belongs in.
	calls map[jsonrpc.ID]*lineReply

	outMu sync.Mutex
	out   io.Writer
}

// lineReply collects the answers to one line.
type lineReply struct {
	batch   bool
	answers [][]byte
	missing int
}

func newLineTransport(in io.Reader, out io.Writer) *lineTransport {
	return &lineTransport{
		in: bufio.NewReaderSize(in, 64<<10), out: out, calls: make(map[jsonrpc.ID]*lineReply),
		ended: make(chan struct{}), closed: make(chan struct{}), messages: make(chan jsonrpc.Message),
	}
}

func (t *lineTransport) Connect(context.Context) (sdk.Connection, error) {
	go t.readLines()
	return t, nil
}

func (t *lineTransport) SessionID() string { return "" }

func (t *lineTransport) Close() error {
	t.closeOnce.Do(func() { close(t.closed) })
	return nil
}

// inputEnded reports whether ended is closed.
func (t *lineTransport) inputEnded() bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}

func (t *lineTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-t.messages:
		return message, nil
	case <-t.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *lineTransport) readLines() {
	defer t.Close()
	for more := true; more; {
		var line inputLine
		line, more = readLine(t.in)
		messages, reply := t.admit(line.parse())
		if reply != nil {
			// A failed write shows again at the SDK's next, which ends the session.
			_ = t.writeReply(reply)
		}
		for _, message := range messages {
			select {
			case t.messages <- message:
			case <-t.closed:
				return
			}
		}
	}
	close(t.ended)
	t.unanswered.Wait()
}

// admit returns the messages to hand to the SDK, and the line's reply if that has to wait for none of them.
func (t *lineTransport) admit(items []lineItem, batch bool) (messages []jsonrpc.Message, complete *lineReply) {
	t.callsMu.Lock()
	defer t.callsMu.Unlock()
	reply := &lineReply{batch: batch}
	for _, item := range items {
		switch {
		case t.calls[item.id] != nil:
			// Under that id, the error would pass for the earlier call's answer.
			item = lineItem{}.refuse(jsonrpc.CodeInvalidRequest,
				"the id belongs to a call that has not been answered yet")
		case item.request != nil && item.request.IsCall():
			t.calls[item.id] = reply
			reply.missing++
		}
		if item.refusal != nil {
			reply.answers = append(reply.answers, item.encodeRefusal())
		} else if item.request != nil {
			messages = append(messages, item.request)
		}
	}
	if reply.missing > 0 {
		t.unanswered.Add(1)
		return messages, nil
	}
	return messages, reply
}

func (t *lineTransport) Write(_ context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	response, isResponse := message.(*jsonrpc.Response)
	if !isResponse {
		return t.writeLine(encoded)
	}
	reply := t.collect(response.ID, encoded)
	if reply == nil {
		return nil
	}
	defer t.unanswered.Done()
	return t.writeReply(reply)
}

// collect adds a call's answer to its reply, and returns the reply if that was the last.
func (t *lineTransport) collect(id jsonrpc.ID, answer []byte) (complete *lineReply) {
	t.callsMu.Lock()
	defer t.callsMu.Unlock()
	reply := t.calls[id]
	delete(t.calls, id)
	reply.answers = append(reply.answers, answer)
	reply.missing--
	if reply.missing > 0 {
		return nil
	}
	return reply
}

func (t *lineTransport) writeReply(reply *lineReply) error {
	switch {
	case len(reply.answers) == 0:
		return nil
	case reply.batch:
		return t.writeLine(slices.Concat([]byte("["), bytes.Join(reply.answers, []byte(",")), []byte("]")))
	}
	return t.writeLine(reply.answers[0])
}

// writeLine is the only way out, so no two lines can mix.
func (t *lineTransport) writeLine(line []byte) error {
	t.outMu.Lock()
	defer t.outMu.Unlock()
	_, err := t.out.Write(append(line, '\n'))
	return err
}
