// Package pipeline makes bash report a stage that failed in the last pipeline of its text, as pytest may in
// "pytest | tail". Nothing else about the text changes, so this is not pipefail, and in doubt the status
// stays bash's own.
package pipeline

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/text"
)

// Check is the check of one run of a text.
type Check struct {
	// Text takes the place of the caller's. It exits with the status of the stage that failed, if one did.
	Text   string
	stages []stage
	// note is a file that the shell makes, only then, with the number of that stage.
	note string
}

// New returns nil if there is nothing to check, or if the text turns pipefail off.
func New(script string) *Check {
	if !strings.Contains(script, "|") || strings.HasSuffix(script, `\`) ||
		text.ContainsAny(script, "+o pipefail", "+eo pipefail", "+euo pipefail") {
		return nil
	}
	file, err := parse(script)
	if err != nil {
		return nil
	}
	last, end := lastPipeline(file.Stmts, uint(len(script)))
	if last == nil {
		return nil
	}
	c := &Check{stages: stagesOf(last, functionsIn(file))}
	c.note = filepath.Join(os.TempDir(), fmt.Sprintf("timebox-stage-%016x", rand.Uint64()))
	tests := c.tests()
	if tests == "" {
		return nil
	}
	// The subshell keeps our parameters from a trap, and the rest keeps "set -x" and a trap on ERR from seeing it.
	check := `{ (set -- $? "${PIPESTATUS[@]}"; set +e -C; (($1)) && exit "$1"; shift; ` +
		tests + `exit 0) && :; } 2>/dev/null`
	start := last.Pos().Offset()
	c.Text = script[:start] + "{ " + script[start:end] + "\n" + check + "; } " + script[end:]
	// A here-document that is still open would take the check for its body.
	if _, err := parse(c.Text); err != nil || len(c.Text) > maxText() {
		return nil
	}
	return c
}

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(script), "")
}

// maxText is the longest argument that bash can be given.
func maxText() int {
	if sys.OnWindows {
		return 8000
	}
	return 128<<10 - 1
}

// lastPipeline returns the pipeline with which the statements end, or nil, and where they end.
func lastPipeline(statements []*syntax.Stmt, end uint) (*syntax.Stmt, uint) {
	if len(statements) == 0 {
		return nil, 0
	}
	last := statements[len(statements)-1]
	if last.Negated || last.Background {
		return nil, 0
	}
	switch command := last.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(command) {
			return last, end
		}
		return lastPipeline([]*syntax.Stmt{command.Y}, end)
	case *syntax.TimeClause:
		if command.Stmt != nil && !command.Stmt.Negated && len(flatten(command.Stmt)) > 1 {
			return last, end
		}
	case *syntax.Subshell:
		return lastPipeline(command.Stmts, command.Rparen.Offset())
	case *syntax.Block:
		return lastPipeline(command.Stmts, command.Rbrace.Offset())
	}
	return nil, 0
}

// tests returns shell text that exits with the status of the last stage that failed by itself. ${N} is the
// status of stage N.
func (c *Check) tests() string {
	var tests strings.Builder
	for number := len(c.stages) - 1; number >= 1; number-- {
		// A writer whose reader leaves early may end in any way. A reader that fails has left early too.
		if !readsToTheEnd(c.stages[number:]) {
			continue
		}
		condition := fmt.Sprintf("%s && !(%s)", c.stages[number-1].failed(number), c.stages[number].cutShort(number+1))
		note := text.ShellJoin([]string{filepath.ToSlash(c.note)})
		fmt.Fprintf(&tests, `((%s)) && { echo %d >%s; exit "${%d}"; }; `, condition, number, note, number)
	}
	return tests.String()
}

// Failed names the stage whose status the shell has exited with, or returns "". It is for one call, after that exit.
func (c *Check) Failed() string {
	content, err := os.ReadFile(c.note)
	if err != nil {
		return ""
	}
	_ = os.Remove(c.note)
	number, _ := strconv.Atoi(strings.TrimSpace(string(content)))
	if number < 1 || number > len(c.stages) {
		return ""
	}
	place := fmt.Sprintf("stage %d of the pipeline", number)
	if program := c.stages[number-1].program; program != "" {
		return text.ClipName(text.OneLine(program), 80) + ", " + place + ","
	}
	return place
}
