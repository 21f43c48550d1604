//go:build unix

package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// lineServer is "timebox mcp" without a client library, which would refuse to send a bad line.
type lineServer struct {
	*call
	input, output *os.File
	answers       *bufio.Reader
}

func startLineServer(b *box, program string) *lineServer {
	stdin, input := b.pipe()
	output, stdout := b.pipe()
	s := &lineServer{call: b.command(program, "mcp"), input: input, output: output, answers: bufio.NewReader(output)}
	s.Stdin, s.Stdout = stdin, stdout
	s.start()
	must(b.t, stdin.Close())
	must(b.t, stdout.Close())
	return s
}

func (s *lineServer) initialize(version string) {
	s.t.Helper()
	s.send(`{"jsonrpc":"2.0","id":"init","method":"initialize","params":{"protocolVersion":"` + version +
		`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`)
	equal(s.t, s.answer().Get("result.protocolVersion").Str, version)
	s.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

func (s *lineServer) send(line string) {
	s.t.Helper()
	_, err := io.WriteString(s.input, line+"\n")
	must(s.t, err)
}

// answer returns the next line of stdout, which must be whole JSON.
func (s *lineServer) answer() gjson.Result {
	s.t.Helper()
	must(s.t, s.output.SetReadDeadline(time.Now().Add(timeout)))
	line, err := s.answers.ReadBytes('\n')
	if err != nil {
		s.wait()
		s.t.Fatalf("no answer: %v; the server said %.2000s", err, &s.stderr)
	}
	if !json.Valid(line) || !utf8.Valid(line) {
		s.t.Fatalf("not JSON: %.500q", line)
	}
	return gjson.ParseBytes(line)
}
