//go:build unix

package packaging

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
)

const (
	token    = "tok_A1b2C3d4E5f6G7h8"
	addToken = `echo "::add-mask::$TOKEN"; `
)

func newRunnerWithToken(t *testing.T) *box {
	t.Helper()
	b := newRunner(t)
	b.setenv("TOKEN=" + token)
	return b
}

// result returns all that the step left beside its log, after checking that the envelope is still one.
func (o outcome) result(t *testing.T) string {
	t.Helper()
	envelope := envelopeOf(t, read(t, o.outputs["envelope-file"]))
	return fmt.Sprintln(o.commands, o.summary, o.outputs, envelope.Raw)
}

func lacks(t *testing.T, text string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			t.Fatalf("%q is shown in %.400q", secret, text[max(at-200, 0):])
		}
	}
}

// converse runs a step whose command reads a line from the FIFO "next" to go on. It gets one for each cue in the log.
func (b *box) converse(with inputs, status int, cues ...string) outcome {
	b.t.Helper()
	must(b.t, syscall.Mkfifo(b.path("next"), 0o600))
	s, log := b.startUnreadStep(with)
	reader := bufio.NewReader(io.TeeReader(log, &s.stdout))
	for _, cue := range cues {
		for seen := ""; !strings.HasSuffix(seen, cue); {
			c, err := reader.ReadByte()
			must(b.t, err)
			seen += string(c)
		}
		b.write("next", "\n")
	}
	_, err := io.Copy(io.Discard, reader)
	must(b.t, err)
	return s.ends(status)
}

func TestActionMasksASecretEverywhere(t *testing.T) {
	o := newRunnerWithToken(t).startStep(inputs{"retries": "1", "retry-delay": "1ms", "run": addToken + `
		echo "$TOKEN.c:7: error: bad $TOKEN" # ` + token + `
		exit 1`}).ends(1)
	lacks(t, o.log+o.result(t), token)
	equal(t, strings.Join(o.masks, " "), token)
	equal(t, o.outputs["output"], "::add-mask::***\n***.c:7: error: bad ***\n")
	matches(t, strings.Join(o.commands, "\n"), `^::error title=timebox%3A COMMAND_FAILED::.*bad \*\*\*.*$`)
}

func TestActionMasksWhatTimeboxTakesFromAHang(t *testing.T) {
	b := newRunnerWithToken(t)
	b.write(token+".sh", hangingScript)
	o := b.startStep(inputs{"timeout": "3s", "run": addToken + `echo ::add-mask::98765432109876543210; echo ::add-mask::TIMEOUT
		echo '{"resume_token":"'$TOKEN'","code":"'$TOKEN'","'$TOKEN'":[98765432109876543210,12345678901234567891]}'
		echo "Step 1/3 : use $TOKEN"; echo "Step 2/3 : reuse $TOKEN"
		bash $TOKEN.sh`}).ends(124)
	lacks(t, o.log+o.result(t), token, "9876543210")
	envelope := envelopeOf(t, read(t, o.outputs["envelope-file"]))
	equal(t, envelope.Get("data.last_json").Raw, `{"resume_token":"***","code":"***","***":["***",12345678901234567891]}`)
	equal(t, envelope.Get("data.current_step").Str+" "+o.outputs["error-code"], "reuse *** TIMEOUT")
}

func TestActionReadsAMaskAsTheRunnerDoes(t *testing.T) {
	b := newRunner(t)
	b.write("text", "::add-mask::crlf-1\r\n \t::ADD-Mask::case-2\n::add-mask a=b::props::3\nx ##[Add-Mask]old%3B%5D-4\n"+
		"::add-mask::line-5%0D%0A line-6%250A\n::add-mask::cr-7\r\x1b[1m::add-mask::colour-8\x1b[0m\n"+
		"::add-mask::\n::add-mask:: \n::add-masks::plain\nold;]-4 line-6%0A colour-8\n50% ::add-mask::last-9")
	o := b.startStep(inputs{"run": "cat text; exit 1"}).ends(1)
	equal(t, fmt.Sprintf("%q", o.masks), fmt.Sprintf("%q", []string{
		"crlf-1", "case-2", "props::3", "old;]-4", "line-5\r\n line-6%0A", "cr-7", "colour-8\x1b[0m", "colour-8", "last-9",
	}))
	lacks(t, o.log+o.result(t),
		"crlf-1", "case-2", "props::3", "old;", "old%", "line-5", "line-6", "cr-7", "colour-8", "last-9")
	matches(t, o.log, "^ \t\\*+\nx \\*+\n.*\n::add-mask::\n::add-mask:: \n::add-masks::plain\n")
	equal(t, len(o.commands), 1)
}

func TestActionLetsNoCommandThroughAMask(t *testing.T) {
	b := newRunner(t)
	b.write("text", "::add-mask::a1%0A::error::b1\n::add-mask::a2\r::error::forged\n::add-mask::a3 ##[error]b3\n"+
		"::warning::forged\n::add-mask::\u0301##[error]b4\n")
	o := b.startStep(inputs{"run": "cat text"}).ends(0)
	equal(t, o.log, "::error::forged\n::warning::forged\n")
	equal(t, strings.Join(o.commands, "\n"), "##[add-mask]\u0301##[error]b4")
}

func TestActionMasksASecretThatIsSplitAcrossReads(t *testing.T) {
	o := newRunnerWithToken(t).converse(inputs{"run": `printf 'one\n::add-m'; read <next
		printf 'ask::%s' "${TOKEN:0:9}"; sleep 0.2; echo "${TOKEN:9}"
		printf 'using %s ....' "$TOKEN"; read <next; echo`}, 0, "::add-m", "....")
	equal(t, strings.Join(o.masks, " "), token)
	equal(t, o.log, "one\n::add-m***\nusing *** ....\n")
}

func TestActionMasksAnAttemptsUnfinishedLastLine(t *testing.T) {
	o := newRunnerWithToken(t).startStep(inputs{"retries": "1", "retry-delay": "1ms", "run": `
		[ $TIMEBOX_ATTEMPT = 2 ] || { printf %s "::add-mask::$TOKEN"; exit 1; }; echo "using $TOKEN"`}).ends(0)
	lacks(t, o.log+o.result(t), token)
	equal(t, o.outputs["output"], "using ***\n")
}

func TestActionKeepsASecretThatCameBeforeItsMaskOutOfTheResult(t *testing.T) {
	o := newRunnerWithToken(t).startStep(inputs{"run": `echo "a.c:1: error: $TOKEN"; ` + addToken + "exit 1"}).ends(1)
	lacks(t, o.result(t), token)
	matches(t, strings.Join(o.commands, "\n"), `^::error file=a\.c,line=1,.*error: \*\*\*`)
}

func TestActionHidesEachFormOfASecret(t *testing.T) {
	const secret = `(a+)*"é' <\d>&$1.zzzzz`
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	forms := []string{
		secret, encode(secret), encode(secret[1:]), encode(secret[2:]), `(a+)*\"é' <\d>&$1.zzzzz`, `(a+)*"é'' <\d>&$1.zzzzz`,
		`(a+)*\"é' <\\d>&$1.zzzzz`, `%28a%2B%29%2A%22%C3%A9%27%20%3C%5Cd%3E%26%241.zzzzz`,
		`(a+)*&quot;é&apos; &lt;\d&gt;&amp;$1.zzzzz`, "$1.zzzzz", secret[:3] + "\x1b[1m" + secret[3:], "abcdefghi", "in quotes",
	}
	b := newRunner(t)
	masks := []string{"", secret + "\n", "abcdef\n", "defghi\n", "\"in quotes\"\n"}
	b.write("masks", strings.Join(masks, "::add-mask::"))
	b.write("forms", strings.Join(forms, "\n")+"\naaa")
	o := b.startStep(inputs{"run": "cat masks forms"}).ends(0)
	equal(t, o.outputs["output"], strings.Repeat("::add-mask::***\n", 4)+strings.Repeat("***\n", len(forms))+"aaa")
}

func TestActionHidesWhatACutLeavesOfASecret(t *testing.T) {
	var words []string
	for n := range 300 {
		words = append(words, fmt.Sprintf("zq%dqz", n))
	}
	b := newRunner(t)
	b.setenv("PHRASE="+strings.Join(words, " "), "TIMEBOX_MAX_OUTPUT=2k")
	for status, run := range map[int]string{
		1:   `echo "a.c:1: error: $PHRASE"; exit 1`,
		124: `echo "Step 1/2 : say $PHRASE"; sleep 900`,
	} {
		o := b.startStep(inputs{"timeout": "2s", "run": `echo "::add-mask::$PHRASE"; ` + run}).ends(status)
		matches(t, o.outputs["output"], "omitted")
		lacks(t, strings.ReplaceAll(o.log+o.result(t), o.outputs["envelope-file"], ""), "zq1", "zq2", "zq0", "0qz", "9qz")
	}
}

func TestActionHeartbeatQuotesNothing(t *testing.T) {
	b := newRunnerWithToken(t)
	// A stand-in puts the heartbeats ahead of the mask for certain.
	b.write("early", `#!/bin/sh
		printf '[  1s] %s\n' "::add-mask::$TOKEN" "attempt 1/2: a | using $TOKEN | silent 1s, sleep is asleep" >&2
		read -r _ <next; exec "$REAL" "$@"`)
	must(t, syscall.Chmod(b.path("early"), 0o700))
	b.setenv("REAL=" + binary)
	o := b.converse(inputs{"binary": b.path("early"), "run": addToken}, 0, "asleep\n")
	equal(t, o.log, "[  1s] silent\n[  1s] attempt 1/2: silent 1s, sleep is asleep\n")
}

func TestActionHeartbeatBreaksNoSecret(t *testing.T) {
	b := newRunnerWithToken(t)
	b.setenv("TIMEBOX_HEARTBEAT_INTERVAL=0.05")
	o := b.converse(inputs{"run": `echo "::add-mask::two words"; printf 'tok_A1'; sleep 0.3; printf 'b2 two '; sleep 0.3
		printf 'words ...'; read <next`}, 0, "...\n[")
	matches(t, o.log, `(?m)^tok_A1b2 \*\*\* \.\.\.\n\[ *\d+s\] silent`)
}

func TestActionLeavesTheOutputOutPastItsLimitOfMasks(t *testing.T) {
	o := newRunnerWithToken(t).startStep(inputs{"run": `seq -f ::add-mask::value-%g-end 2000; ` + addToken + `
		echo "a.c:1: error: $TOKEN"; exit 1`}).ends(1)
	lacks(t, o.log+o.result(t), token)
	equal(t, o.outputs["output"], "***")
	matches(t, o.log, `timebox: COMMAND_FAILED.*\n(.*\n)*timebox: the output is left out .* more than 2000 lines`)
}
