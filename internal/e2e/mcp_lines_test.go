//go:build unix

package e2e

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

const lineLimit = 16 << 20

func ping(id string) string { return `{"jsonrpc":"2.0","id":` + id + `,"method":"ping"}` }

func runRequest(id, script string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":"run","arguments":`+
		`{"command":"sh","args":["-c",%q],"mode":"foreground-raw","max_output":"1M"}}}`, id, script)
}

// gist is an answer's id and its error code or "ok". A batch's answers come in any order, so they are sorted.
func gist(answer gjson.Result) string {
	if answer.IsArray() {
		var gists []string
		for _, one := range answer.Array() {
			gists = append(gists, gist(one))
		}
		slices.Sort(gists)
		return "[" + strings.Join(gists, ", ") + "]"
	}
	if answer.Get("result").Exists() {
		return answer.Get("id").Raw + " ok"
	}
	return answer.Get("id").Raw + " " + answer.Get("error.code").Raw
}

// withCallInFlight runs disturb while a call with the id "held" is under way. That call must then end well, and nothing
// else may be left to read.
func withCallInFlight(t *testing.T, version string, disturb func(*lineServer)) {
	b := newBox(t)
	must(t, syscall.Mkfifo(b.path("go"), 0o600))
	s := startLineServer(b, binary)
	s.initialize(version)
	s.send(runRequest(`"held"`, "cat go"))
	disturb(s)
	b.run("10", "sh", "-c", "echo survived >go").ok()
	held := s.answer()
	equal(t, gist(held), `"held" ok`)
	equal(t, held.Get("result.structuredContent.data.stdout").Str, "survived\n")
	must(t, s.input.Close())
	equal(t, s.wait().ExitStatus(), 0)
	rest, err := io.ReadAll(s.answers)
	must(t, err)
	equal(t, string(rest), "")
}

// exchange sends a line and checks the gist of its answer. "" means that none is due.
func (s *lineServer) exchange(line, want string) {
	s.t.Helper()
	s.send(line)
	if want == "" {
		s.send(ping(`"next"`))
		want = `"next" ok`
	}
	answer := s.answer()
	if gist(answer) != want {
		s.t.Fatalf("%.200q got %.300s, want %s", line, answer.Raw, want)
	}
}

func TestMCPOutlivesOddLines(t *testing.T) {
	const notification = `{"jsonrpc":"2.0","method":"notifications/unheard-of"}`
	nested := func(depth int) string {
		return `{"jsonrpc":"2.0","method":"ping","params":{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + `},"id":1}`
	}
	exchanges := [][2]string{
		{ping("1") + " ", "1 ok"},
		{" \t" + ping("1"), "1 ok"},
		{ping("1") + " \r", "1 ok"},
		{"\uFEFF" + ping("1"), "1 ok"},
		{"", ""},
		{" \r", ""},
		{notification, ""},
		{`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":{}}}`, ""},

		{"{bad", "null -32700"},
		{"\x00", "null -32700"},
		{ping("1") + ping("2"), "1 -32700"},
		{`{"jsonrpc":"2.0","id":12`, "null -32700"},
		{ping("1 2"), "null -32700"},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","params":{bad}}`, "1 -32700"},
		{strings.Replace(runRequest("1", "echo X"), "X", "\xff", 1), "1 -32700"},
		{ping("\"\xff\""), "null -32700"},
		{nested(2000), "1 -32600"},
		{nested(200_000), "1 -32700"},
		{strings.Repeat("[", 200_000), "null -32700"},

		{"{}", "null -32600"},
		{"42", "null -32600"},
		{"null", "null -32600"},
		{`"ping"`, "null -32600"},
		{`{"id":1,"method":"ping"}`, "1 -32600"},
		{`{"jsonrpc":"1.0","id":"a","method":"ping"}`, `"a" -32600`},
		{`{"jsonrpc":2.0,"id":1,"method":"ping"}`, "1 -32600"},
		{`{"jsonrpc":"2.0","jsonrpc":"3","id":1,"method":"ping"}`, "1 -32600"},
		{`{"jsonrpc":"2.0","id":1}`, "1 -32600"},
		{`{"jsonrpc":"2.0","id":1,"method":7}`, "1 -32600"},
		{`{"jsonrpc":"2.0","id":1,"method":"ping","error":7}`, "1 -32600"},
		{`{"jsonrpc":"2.0","id":1,"method":""}`, "1 -32601"},

		{ping("0"), "0 ok"},
		{ping(`""`), `"" ok`},
		{ping("-9007199254740991"), "-9007199254740991 ok"},
		{ping("9007199254740993"), "9007199254740993 -32600"},
		{ping("1.5"), "1.5 -32600"},
		{ping("1e999"), "1e999 -32600"},
		{ping("null"), "null -32600"},
		{ping("true"), "null -32600"},
		{ping("{}"), "null -32600"},
		{ping("[1]"), "null -32600"},
		{ping(`1,"id":2`), "2 ok"},
		{ping(`"held"`), "null -32600"},
		{ping(`1,"id":"held"`), "null -32600"},
		{`{"id":"held"}`, "null -32600"},

		{`{"jsonrpc":"2.0","id":1,"result":{}}`, ""},
		{`{"jsonrpc":"2.0","id":"held","error":7}`, ""},
		{`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"x"}}`, ""},

		{"[]", "null -32600"},
		{"[[]]", "[null -32600]"},
		{"[" + ping("1") + "]", "[1 ok]"},
		{"[" + notification + "," + notification + "]", ""},
		{"[" + ping("1") + "," + notification + ",42," + runRequest("2", "true") + "]", "[1 ok, 2 ok, null -32600]"},
		{"[" + ping("1") + "," + ping("1") + "," + ping(`"held"`) + "]", "[1 ok, null -32600, null -32600]"},
		{"[" + strings.Repeat(notification+",", 999) + ping("1") + "]", "[1 ok]"},
		{"[" + strings.Repeat(notification+",", 1000) + ping("1") + "]", "null -32600"},
	}
	for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		t.Run(version, func(t *testing.T) {
			withCallInFlight(t, version, func(s *lineServer) {
				for _, e := range exchanges {
					s.exchange(e[0], e[1])
				}
			})
		})
	}
}

// From version 2026-07-28 on there is no handshake, and each request names the version.
const sessionless = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
	`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}`

func TestMCPOutlivesOddLinesWithoutAHandshake(t *testing.T) {
	s := startLineServer(newBox(t), binary)
	s.exchange("[]", "null -32600")
	s.exchange("["+ping("1")+"]", "[1 ok]")
	s.exchange(`{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{`+sessionless+`}}`, "1 ok")
	s.exchange(`[{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{`+sessionless+`}},{}]`, "[1 ok, null -32600]")
}

// The SDK does not recover from a panic in its handlers.
func TestMCPOutlivesOddParameters(t *testing.T) {
	methods := strings.Fields(`initialize ping server/discover tools/list tools/call prompts/list prompts/get resources/list
		resources/templates/list resources/read resources/subscribe resources/unsubscribe completion/complete logging/setLevel subscriptions/listen
		notifications/initialized notifications/cancelled notifications/progress notifications/roots/list_changed`)
	parameters := []string{
		"null", "7", `"a"`, "[]", "[null]", "{}", `{"_meta":null}`, `{"_meta":7}`, `{"cursor":"!"}`, `{"ref":null,"capabilities":null,"clientInfo":null}`,
		`{"name":"run"}`, `{"name":"proc","arguments":null}`, `{"name":"detect","arguments":7}`, `{"name":"run","_meta":{"progressToken":{}}}`,
		"{" + sessionless + "}", `{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":null}}`,
	}
	disturb := func(s *lineServer) {
		for _, method := range methods {
			members := []string{""}
			for _, value := range parameters {
				members = append(members, `,"params":`+value)
			}
			for _, member := range members {
				s.send(`{"jsonrpc":"2.0","method":"` + method + `"` + member + `}`)
				s.send(`{"jsonrpc":"2.0","id":1,"method":"` + method + `"` + member + `}`)
				equal(s.t, s.answer().Get("id").Raw, "1")
			}
		}
	}
	t.Run("after the handshake", func(t *testing.T) { withCallInFlight(t, "2025-11-25", disturb) })
	t.Run("before it", func(t *testing.T) { disturb(startLineServer(newBox(t), binary)) })
}

func TestMCPRefusesALineAboveTheLimit(t *testing.T) {
	if raceEnabled() {
		t.Skip("under the race detector, one such line can outlast the tests' patience")
	}
	withCallInFlight(t, "2025-11-25", func(s *lineServer) {
		huge := strings.Repeat(`x\"}`, lineLimit/4)
		s.exchange(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"id":2,"a":"`+huge+`"}}`, "1 -32600")
		s.exchange(`{"method":"ping","params":{"id":2},"a":"`+huge+`","jsonrpc":"2.0","id":"last"}`, `"last" -32600`)
		padded := ping("1") + strings.Repeat(" ", lineLimit-len(ping("1")))
		s.exchange(padded, "1 ok")
		s.exchange(padded+" ", "1 -32600")
	})
}

func TestMCPDiscardsAHugeLineInBoundedMemory(t *testing.T) {
	needLinuxBackEnd(t)
	if raceEnabled() {
		t.Skip("needs a build without the race detector, which multiplies memory")
	}
	const sentMiB = 200
	s := startLineServer(newBox(t), binary)
	piece := strings.Repeat("x", 1<<20)
	for range sentMiB {
		_, err := io.WriteString(s.input, piece)
		must(t, err)
	}
	s.exchange("", "null -32600")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	must(t, err)
	peakKiB := parseInt(t, string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	if peakKiB>>10 > sentMiB*2/3 {
		t.Errorf("the server took %d MiB", peakKiB>>10)
	}
}

func TestMCPAnswersALastLineWithoutANewline(t *testing.T) {
	b := newBox(t)
	for line, want := range map[string]string{ping("1"): "1 ok", "[" + ping("1") + "]": "[1 ok]", `{"jsonrpc":`: "null -32700"} {
		c := b.timebox("mcp")
		c.Stdin = strings.NewReader(line)
		equal(t, c.start().wait().ExitStatus(), 0)
		equal(t, gist(gjson.Parse(c.stdout.String())), want)
	}
}

// Each result is far larger than a pipe, so its write is under way when refusals fall due.
func TestMCPRefusalsNeverLandInsideAResult(t *testing.T) {
	const calls = 4
	s := startLineServer(newBox(t), binary)
	s.initialize("2025-11-25")
	for id := range calls {
		s.send(runRequest(fmt.Sprint(id), "seq 60000"))
	}
	for results := 0; results < calls; {
		s.send("{}")
		for answer := s.answer(); gist(answer) != "null -32600"; answer = s.answer() {
			equal(t, strings.Count(answer.Get("result.structuredContent.data.stdout").Str, "\n"), 60000)
			results++
		}
	}
}
