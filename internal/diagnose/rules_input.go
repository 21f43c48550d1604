package diagnose

import (
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/sys/inspect"
	"github.com/timebox/timebox/internal/text"
)

// This file holds the rules for a tree that waits for a person.

func (v *view) stopped() *Finding {
	var first, toucher *inspect.Process
	forTerminal := false
	for _, p := range v.all() {
		if p.State != inspect.Stopped {
			continue
		}
		if first == nil {
			first = p
		}
		forTerminal = forTerminal || p.StopSignal.ForTerminal()
		for w := range waiters([]*inspect.Process{p}) {
			if w.file.Kind == inspect.FileTerminal && toucher == nil {
				// Its parent may have consumed the note of which signal it was.
				toucher, forTerminal = p, forTerminal || p.StopSignal == 0
			}
		}
	}
	switch {
	case first == nil:
		return nil
	case !forTerminal:
		return found(envelope.KindStopped, first)
	case toucher != nil:
		first = toucher
	}
	f := v.withPrompt(envelope.KindTerminal, first)
	f.Variant = Background
	return f
}

func isPagerOrEditor(name string) bool {
	name, _, _ = strings.Cut(name, ".")
	return slices.Contains([]string{
		"less", "more", "most", "pager", "vi", "vim", "view", "nvim", "ex", "ed", "nano", "pico", "editor", "emacs",
		"emacs-nox", "micro", "hx", "joe", "mcedit", "whiptail", "dialog", "pinentry-curses", "pinentry-tty",
	}, name)
}

func (v *view) isStdin(file *inspect.File) bool {
	return file.Path == v.history.Stdin && file.Kind != inspect.FileRegular && file.Kind != inspect.FileOther
}

func (v *view) terminal() *Finding {
	secret := v.asksForSecret()
	for w := range waiters(v.all()) {
		onTerminal := w.file.Kind == inspect.FileTerminal && !w.Write
		switch {
		case isPagerOrEditor(w.process.Name) && (onTerminal || v.isStdin(w.file)):
			f := found(envelope.KindTerminal, w.process)
			f.Variant = Interactive
			return f
		case onTerminal && (secret || !v.isStdin(w.file)) && (w.direct() || len(v.ports) == 0):
			return v.withPrompt(envelope.KindTerminal, w.process)
		}
	}
	return nil
}

func (v *view) asksForSecret() bool {
	return text.ContainsAny(strings.ToLower(v.Pending), "password", "passphrase")
}

// asks reports whether the latest output looks like a question.
func (v *view) asks() bool {
	pending := strings.TrimSpace(v.Pending)
	return pending != "" && (strings.Contains(pending, "?") || strings.ContainsAny(pending[len(pending)-1:], ":>])$#"))
}

// prompted is for a program that plainly waits for stdin. Servers, watchers and network clients
// listen to stdin on the side, and readingStdin takes those only if nothing else fits.
func (v *view) prompted() *Finding {
	for w := range waiters(v.all()) {
		if v.isStdin(w.file) && !w.Write && (w.direct() || v.asks()) {
			return v.withPrompt(envelope.KindStdin, w.process)
		}
	}
	return nil
}

func (v *view) readingStdin() *Finding {
	for w := range waiters(v.all()) {
		if v.isStdin(w.file) && !w.Write {
			return v.withPrompt(envelope.KindStdin, w.process)
		}
	}
	return nil
}

func (v *view) withPrompt(kind envelope.Kind, p *inspect.Process) *Finding {
	f := found(kind, p)
	prompt := v.Pending
	if lines := lastLines(v.Recent, 1); strings.TrimSpace(prompt) == "" && len(lines) == 1 &&
		(strings.Contains(lines[0], "?") || strings.HasSuffix(lines[0], ":") ||
			text.ContainsAny(strings.ToLower(lines[0]), "press ", "enter ", "y/n")) {
		prompt = lines[0]
	}
	f.Prompt = text.Clip(text.OneLine(prompt), 160)
	return f
}

// lastLines returns up to n of the last lines that are not blank, trimmed, the latest first.
func lastLines(output string, n int) []string {
	var lines []string
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if line = strings.TrimSpace(line); line != "" && len(lines) < n {
			lines = append(lines, line)
		}
	}
	return lines
}
