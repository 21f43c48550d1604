package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

// The limits on one line of input. docs/reference/flags.md states them.
const (
	maxLineSize  = 16 << 20
	maxBatchSize = 1000
)

// inputLine is a line without its newline.
type inputLine struct {
	// Of a line above maxLineSize, text has one byte more than that, and end has the last bytes.
	text, end []byte
}

// readLine also reports whether more lines may follow.
func readLine(in *bufio.Reader) (line inputLine, more bool) {
	const endSize = 256
	for {
		piece, err := in.ReadSlice('\n')
		piece = bytes.TrimSuffix(piece, []byte("\n"))
		line.text = append(line.text, piece[:min(len(piece), maxLineSize+1-len(line.text))]...)
		line.end = append(line.end[max(0, len(line.end)-endSize):], piece[max(0, len(piece)-endSize):]...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err == nil
		}
	}
}

// id finds that of a line which cannot be served. The TypeScript client puts it last.
func (l inputLine) id() gjson.Result {
	text := l.text
	id := gjson.GetBytes(text, "id")
	if key := bytes.LastIndex(l.end, []byte(`"id"`)); !id.Exists() && key >= 0 {
		text = append([]byte("{"), l.end[key:]...)
		if json.Valid(text) {
			id = gjson.GetBytes(text, "id")
		}
	}
	// One that nothing ends may be a part of another.
	if rest := bytes.TrimSpace(text[id.Index+len(id.Raw):]); len(rest) == 0 || rest[0] != ',' && rest[0] != '}' {
		return gjson.Result{}
	}
	return id
}

// lineItem is one message of a line: a request to serve, or a refusal to send. With neither it needs no answer.
type lineItem struct {
	request *jsonrpc.Request
	refusal *jsonrpc.Error
	// id is valid if the SDK can hold the message's id. rawID is that id as it was written, or "" if none can be
	// echoed.
	id    jsonrpc.ID
	rawID string
}

func (i lineItem) refuse(code int64, format string, args ...any) lineItem {
	i.refusal = &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
	return i
}

// encodeRefusal does not use the SDK, which leaves out a null id.
func (i lineItem) encodeRefusal() []byte {
	message, _ := json.Marshal(i.refusal.Message) // A string always encodes.
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`,
		cmp.Or(i.rawID, "null"), i.refusal.Code, message)
}

func (l inputLine) parse() (items []lineItem, batch bool) {
	text := bytes.Trim(l.text, " \t\r\uFEFF")
	refuse := func(code int64, format string, args ...any) ([]lineItem, bool) {
		return []lineItem{itemWithID(l.id()).refuse(code, format, args...)}, false
	}
	switch {
	case len(l.text) > maxLineSize:
		return refuse(jsonrpc.CodeInvalidRequest, "the line is longer than the limit of %d MiB", maxLineSize>>20)
	case len(text) == 0:
		return nil, false
	case !utf8.Valid(text):
		// Decoding would put U+FFFD in place of those bytes, and so run another command than the one that was sent.
		return refuse(jsonrpc.CodeParseError, "the line is not valid UTF-8")
	case !json.Valid(text):
		return refuse(jsonrpc.CodeParseError, "the line is not JSON: %v", json.Unmarshal(text, &struct{}{}))
	}
	value := gjson.ParseBytes(text)
	if !value.IsArray() {
		return []lineItem{parseMessage(value)}, false
	}
	for _, message := range value.ForEach {
		if len(items) == maxBatchSize {
			return refuse(jsonrpc.CodeInvalidRequest, "the batch has more than the limit of %d messages", maxBatchSize)
		}
		items = append(items, parseMessage(message))
	}
	if len(items) == 0 {
		return refuse(jsonrpc.CodeInvalidRequest, "the batch is empty")
	}
	return items, true
}

func parseMessage(message gjson.Result) lineItem {
	const invalid = jsonrpc.CodeInvalidRequest
	if !message.IsObject() {
		return lineItem{}.refuse(invalid, "a message must be a JSON object")
	}
	id, method := message.Get("id"), message.Get("method")
	item := itemWithID(id)
	switch {
	case !method.Exists() && (message.Get("result").Exists() || message.Get("error").Exists()):
		// This server makes no calls, so a response is to nothing. An answer to it could start an endless exchange.
		return lineItem{}
	case message.Get("jsonrpc").Str != "2.0":
		return item.refuse(invalid, `"jsonrpc" must be "2.0"`)
	case method.Type != gjson.String:
		return item.refuse(invalid, `"method" must be a string`)
	case id.Exists() && !item.id.IsValid():
		return item.refuse(invalid, `"id" must be a string, or an integer of at most 53 bits`)
	}
	decoded, err := jsonrpc.DecodeMessage([]byte(message.Raw))
	request, isRequest := decoded.(*jsonrpc.Request)
	if !isRequest {
		return item.refuse(invalid, "cannot read the message: %.200s", fmt.Sprint(err))
	}
	// The ids differ where a message has two.
	item.request, item.id = request, request.ID
	return item
}

func itemWithID(id gjson.Result) (item lineItem) {
	switch {
	case id.Type == gjson.String && utf8.ValidString(id.Raw):
		item.rawID = id.Raw
		item.id, _ = jsonrpc.MakeID(id.Str)
	case id.Type == gjson.Number:
		item.rawID = id.Raw
		// The SDK would round any other number, and answer under an id that nobody waits for.
		if id.Num == math.Trunc(id.Num) && math.Abs(id.Num) < 1<<53 {
			item.id, _ = jsonrpc.MakeID(id.Num)
		}
	}
	return item
}
