//go:build unix

package e2e

import (
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/creack/pty"
)

// shell is an interactive bash on a terminal.
type shell struct {
	*box
	terminal *os.File
	chunks   chan []byte
	screen   []byte
}

func newShell(t *testing.T) *shell {
	t.Helper()
	need(t, "bash")
	s := &shell{box: newBox(t), chunks: make(chan []byte, 1024)}
	c := s.withDefaultSignals("env", "PS1=ready> ", "TERM=xterm", "bash", "--norc", "--noediting")
	c.Stdout, c.Stderr = nil, nil
	var err error
	s.terminal, err = pty.StartWithSize(c.Cmd, &pty.Winsize{Rows: 24, Cols: 100})
	must(t, err)
	t.Cleanup(func() { _, _, _ = s.terminal.Close(), c.Process.Kill(), c.Wait() })
	go func() {
		for {
			chunk := make([]byte, 4096)
			n, err := s.terminal.Read(chunk)
			if err != nil {
				return
			}
			s.chunks <- chunk[:n]
		}
	}()
	return s.expect("ready> ")
}

func (s *shell) press(keys string) *shell {
	_, err := s.terminal.WriteString(keys)
	must(s.t, err)
	return s
}

// enter types a line and skips its echo.
func (s *shell) enter(line string) *shell { return s.press(line + "\n").expect(regexp.QuoteMeta(line)) }

func (s *shell) expect(pattern string) *shell {
	s.t.Helper()
	for expired := time.After(timeout); ; {
		if at := regexp.MustCompile(pattern).FindIndex(s.screen); at != nil {
			s.screen = s.screen[at[1]:]
			return s
		}
		select {
		case chunk := <-s.chunks:
			s.screen = append(s.screen, chunk...)
		case <-expired:
			s.t.Fatalf("no %q on the screen: %.2000q", pattern, s.screen)
		}
	}
}

func (s *shell) envelope() result { return parseEnvelope(s.t, []byte(s.expect("ready> ").read("e"))) }

// callers are the ways in which a person's timebox meets the terminal.
func forEachCaller(t *testing.T, test func(s *shell, wrap func(call string) string)) {
	t.Helper()
	for name, wrap := range map[string]func(string) string{
		"alone":       func(call string) string { return call + " >e" },
		"in a pipe":   func(call string) string { return call + " | cat >e" },
		"in a script": func(call string) string { return "(" + call + " >e; :)" },
	} {
		t.Run(name, func(t *testing.T) { test(newShell(t), wrap) })
	}
}

const askName = `sh -c 'stty -echo; printf Name: >/dev/tty; read x </dev/tty; stty echo; echo got $x'`

func TestTerminalPrompt(t *testing.T) {
	forEachCaller(t, func(s *shell, wrap func(string) string) {
		s.enter(wrap("timebox "+askName)).expect("Name:").press("Ada\n").envelope().is("data.stdout", "got Ada\n")
	})
}

func TestTerminalPromptOfAProgramThatIgnoresTTIN(t *testing.T) {
	newShell(t).enter(`timebox sh -c 'trap "" TTIN; printf Name:; read x; echo $x' >e`).expect("Name:").press("Ada\n").
		envelope().is("data.stdout", "Name:Ada\n")
}

func TestTerminalPromptInNestedTimebox(t *testing.T) {
	newShell(t).enter("x=$(timebox --passthrough timebox "+askName+"); printf %s \"$x\" >e").expect("Name:").press("Ada\n").
		envelope().is("data.stdout", "got Ada\n")
}

func TestTerminalCtrlC(t *testing.T) {
	forEachCaller(t, func(s *shell, wrap func(string) string) {
		s.enter("for i in 1 2; do " + wrap("timebox --envelope-file file sh -c 'echo >>rounds; printf Go: >/dev/tty; exec sleep 600'") + "; done")
		s.expect("Go:").press("\x03").expect("ready> ")
		// In a script the shell may be back before the envelope is.
		s.enter("until test -e file; do sleep 0.05; done").expect("ready> ")
		parseEnvelope(s.t, []byte(s.read("file"))).fails("CANCELLED").is("meta.exit_code", 130)
		equal(s.t, s.read("rounds"), "\n")
	})
}

func TestTerminalCtrlCSparesACommandThatInheritedINTAsIgnored(t *testing.T) {
	const command = `timebox sh -c 'printf Go: >/dev/tty; cat go' >e`
	for name, script := range map[string]string{
		"in a script's background": "trap : INT; " + command + " & until wait; do :; done",
		"holding the terminal":     "trap '' INT; " + command,
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t)
			s.script("script", script)
			s.enter("mkfifo go; sh script").expect("Go:").press("\x03").expect(`\^C`)
			must(t, os.WriteFile(s.path("go"), []byte("on"), 0o600))
			s.envelope().ok().is("data.stdout", "on")
		})
	}
}

func TestTerminalIsNotLentToTheBackgroundOfAScript(t *testing.T) {
	newShell(t).enter(`sh -c 'timebox 1 sh -c "stty -echo </dev/tty" >e & wait'`).envelope().fails("TIMEOUT").
		is("error.diagnosis.kind", "terminal")
}

func TestTerminalPromptInAScriptThatIgnoresINT(t *testing.T) {
	newShell(t).enter("(trap '' INT; : | timebox "+askName+" >e)").expect("Name:").press("Ada\n").envelope().is("data.stdout", "got Ada\n")
}

func TestTerminalCtrlZ(t *testing.T) {
	forEachCaller(t, func(s *shell, wrap func(string) string) {
		s.enter(wrap("timebox " + askName)).expect("Name:").press("\x1a").expect("Stopped").expect("ready> ")
		s.enter("fg").expect("timebox").press("Ada\n").envelope().is("data.stdout", "got Ada\n")
	})
}

func TestTerminalResumesWhenContinueComesBeforeTheStop(t *testing.T) {
	// The script never stops, so no CONT follows the front's own stop, just as when "fg" has won that race.
	newShell(t).enter("(trap : TSTP; timebox "+askName+" >e; :)").expect("Name:").press("\x1a").press("Ada\n").
		envelope().is("data.stdout", "got Ada\n")
}

func TestTerminalEchoIsRestoredAfterAKill(t *testing.T) {
	forEachCaller(t, func(s *shell, wrap func(string) string) {
		s.enter("(" + wrap("timebox 1 sh -c 'stty -echo && exec sleep 600'") + "; stty -a)").expect(" echo ").envelope().fails("TIMEOUT")
	})
}

func TestTerminalStaysWithThePager(t *testing.T) {
	newShell(t).enter(`mkfifo go; timebox sh -c 'printf Go: >/dev/tty; cat go' | (read x </dev/tty; echo $x >go; cat >e)`).
		expect("Go:").press("typed\n").envelope().is("data.stdout", "typed\n")
}

func TestTerminalTouchedFromTheBackground(t *testing.T) {
	newShell(t).enter("timebox 1 cat >e & wait").envelope().is("error.diagnosis.kind", "terminal")
}

func TestTerminalStatusLine(t *testing.T) {
	s := newShell(t).enter(`timebox sh -c 'echo copying 50%; exec sleep 600'`)
	s.expect(`\r\x1b\[2m\[ +\d+s\] \x1b\[0;32m\[#{10} {10}\] 50% \x1b\[0mcopying 50%`).press("\x03").expect(`\r\x1b\[K\{\r\n  "ok": false`).expect("ready> ")
	s.enter(`NO_COLOR=1 timebox sh -c 'echo plain; exec sleep 600'`).expect(`\r\[ +\d+s\] plain`).press("\x03").expect("ready> ")
}
