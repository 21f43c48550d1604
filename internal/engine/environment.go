package engine

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/timebox/timebox/internal/sys"
)

const (
	attemptVariable  = "TIMEBOX_ATTEMPT"
	deadlineVariable = "TIMEBOX_DEADLINE_MS"
	formatVariable   = "TIMEBOX_FORMAT"
	tokenVariable    = "TIMEBOX_RESUME_TOKEN"
)

var noPagers = []string{
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "PSQL_PAGER=cat", "GH_PAGER=cat", "AWS_PAGER=",
}

// noPrompts uses "false" as the editor, because one that succeeds would approve text that nobody saw.
// A merge needs no editor, since its message is complete. git falls back on SSH_ASKPASS, and GIT_ASKPASS
// stays, since it may supply a token.
var noPrompts = []string{
	"CI=true", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never",
	"GH_PROMPT_DISABLED=1", "SSH_ASKPASS_REQUIRE=never", "SSH_ASKPASS=false",
	"EDITOR=false", "VISUAL=false", "GIT_EDITOR=false", "GIT_SEQUENCE_EDITOR=false", "GIT_MERGE_AUTOEDIT=no",
	"DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1", "TF_INPUT=0", "COMPOSER_NO_INTERACTION=1",
}

type environment []string

func (e environment) index(name string) int {
	return slices.IndexFunc(e, func(entry string) bool {
		return len(entry) > len(name) && entry[len(name)] == '=' &&
			(strings.HasPrefix(entry, name) || sys.OnWindows && strings.EqualFold(entry[:len(name)], name))
	})
}

func (e *environment) unset(name string) {
	for i := e.index(name); i >= 0; i = e.index(name) {
		*e = slices.Delete(*e, i, i+1)
	}
}

func (e *environment) set(entries ...string) {
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		e.unset(name)
		*e = append(*e, entry)
	}
}

// commandEnvironment returns the host's environment with the few changes that the spec calls for.
func commandEnvironment(spec *Spec, inherited []string, began time.Time) []string {
	env := environment(slices.Clone(inherited))
	if env.index("PYTHONUNBUFFERED") < 0 {
		env.set("PYTHONUNBUFFERED=1")
	}
	if sys.OnWindows && env.index("PYTHONIOENCODING") < 0 {
		env.set("PYTHONIOENCODING=utf-8") // It would write to a pipe in the system's code page.
	}
	if dir, err := filepath.Abs(spec.Dir); spec.Dir != "" && err == nil && env.index("PWD") >= 0 {
		env.set("PWD=" + dir) // make and many scripts take it on trust.
	}
	env.limitDeadline(began, spec.Timeout)
	env.limitDeadline(time.Now(), spec.AttemptTimeout)
	if spec.Attempt > 0 {
		env.set(attemptVariable + "=" + strconv.Itoa(spec.Attempt))
	}
	env.unset(formatVariable) // A timebox inside must give its caller the JSON that it expects.
	env.unset(tokenVariable)
	if spec.ResumeToken != "" {
		env.set(tokenVariable + "=" + spec.ResumeToken)
	}
	if spec.PTY || spec.NonInteractive {
		env.set(noPagers...)
	}
	if spec.PTY {
		env.set("TERM=dumb")
	}
	if spec.NonInteractive {
		env.set(noPrompts...)
	}
	env.set(spec.Env...)
	return env
}

// limitDeadline announces a limit, unless that is 0 or an earlier one is announced already.
func (e *environment) limitDeadline(from time.Time, limit time.Duration) {
	if limit == 0 {
		return
	}
	deadline := from.Add(limit).UnixMilli()
	if i := e.index(deadlineVariable); i >= 0 {
		outer, err := strconv.ParseInt((*e)[i][len(deadlineVariable)+1:], 10, 64)
		if err == nil && outer > 0 {
			deadline = min(deadline, outer)
		}
	}
	e.set(deadlineVariable + "=" + strconv.FormatInt(deadline, 10))
}
