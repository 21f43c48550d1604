//go:build unix

package packaging

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// This file stands in for GitHub's runner, and reads what a step leaves as that does.

type inputs = map[string]string

type step struct {
	*process
	outputFile, summaryFile string
}

// outcome has the workflow commands that the runner would have obeyed, apart from the lines that it would have shown.
type outcome struct {
	commands     []string
	masks        []string
	log, summary string
	outputs      map[string]string
}

func newRunner(t *testing.T) *box {
	t.Helper()
	b := newBox(t, "node", "bash")
	b.setenv("GITHUB_ACTIONS=true", "CI=true", "RUNNER_TEMP="+t.TempDir(), "GITHUB_WORKSPACE="+b.dir, "INPUT_BINARY="+binary)
	return b
}

// declared returns the names in a section of action.yml.
func declared(t *testing.T, section string) (names []string) {
	t.Helper()
	body := regexp.MustCompile(`(?m)^` + section + `:\n(?: .*\n)+`).FindString(read(t, checkout+"/action.yml"))
	for _, match := range regexp.MustCompile(`(?m)^  ([\w-]+):`).FindAllStringSubmatch(body, -1) {
		names = append(names, match[1])
	}
	return names
}

func (b *box) startStep(with inputs) step {
	b.t.Helper()
	return b.startStepWith(func(*process) {}, with)
}

// startUnreadStep returns the log too, of which the runner has only what the test copies to the step's stdout.
func (b *box) startUnreadStep(with inputs) (step, *os.File) {
	b.t.Helper()
	log, writer, err := os.Pipe()
	must(b.t, err)
	b.t.Cleanup(func() { log.Close() })
	defer writer.Close()
	return b.startStepWith(func(p *process) { p.Stdout = writer }, with), log
}

func (b *box) startStepWith(adjust func(*process), with inputs) step {
	b.t.Helper()
	files := b.t.TempDir()
	s := step{outputFile: files + "/output", summaryFile: files + "/summary"}
	own := *b
	own.env = append(slices.Clone(b.env), "GITHUB_OUTPUT="+s.outputFile, "GITHUB_STEP_SUMMARY="+s.summaryFile)
	for name, value := range with {
		equal(b.t, slices.Contains(declared(b.t, "inputs"), name), true)
		own.setenv("INPUT_" + strings.ToUpper(name) + "=" + value)
	}
	must(b.t, os.WriteFile(s.summaryFile, nil, 0o666))
	main := regexp.MustCompile(`(?m)^  main: (.*)`).FindStringSubmatch(read(b.t, checkout+"/action.yml"))[1]
	s.process = own.startWith(adjust, "node", checkout+"/"+main)
	return s
}

func (s step) ends(status int) outcome {
	s.t.Helper()
	commands, masks, log := parseLog(s.exits(status))
	equal(s.t, s.stderr.String(), "")
	return outcome{commands, masks, log, read(s.t, s.summaryFile), parseOutputs(s.t, read(s.t, s.outputFile))}
}

// parseLog knows both forms of a command: "::" at the start of a line, and "##[" anywhere in it.
// It hides whole masks, and each of their lines, from where they are added.
func parseLog(stdout string) (commands, masks []string, log string) {
	resume := ""
	var shown strings.Builder
	var hidden []string
	unescape := strings.NewReplacer("%0D", "\r", "%0A", "\n", "%25", "%")
	for _, line := range regexp.MustCompile(`\r\n|\r|\n`).Split(strings.TrimSuffix(stdout, "\n"), -1) {
		trimmed := strings.TrimSpace(line)
		token, stops := strings.CutPrefix(trimmed, "::stop-commands::")
		mask, addsMask := strings.CutPrefix(line, "::add-mask::")
		switch {
		case resume != "" && trimmed == resume:
			resume = ""
		case resume == "" && stops:
			resume = "::" + token + "::"
		case resume == "" && addsMask:
			masks = append(masks, unescape.Replace(mask))
			for part := range strings.FieldsFuncSeq(unescape.Replace(mask), func(r rune) bool { return r == '\r' || r == '\n' }) {
				hidden = append(hidden, strings.TrimSpace(part))
			}
		case resume == "" && (strings.HasPrefix(trimmed, "::") || strings.Contains(line, "##[")):
			commands = append(commands, line)
		default:
			for _, secret := range hidden {
				line = strings.ReplaceAll(line, secret, "***")
			}
			shown.WriteString(line + "\n")
		}
	}
	return commands, masks, shown.String()
}

func parseOutputs(t *testing.T, file string) map[string]string {
	t.Helper()
	outputs := map[string]string{}
	for file != "" {
		var line string
		line, file, _ = strings.Cut(file, "\n")
		if name, value, plain := strings.Cut(line, "="); plain && !strings.Contains(name, "<<") {
			outputs[name] = value
		} else if line != "" {
			name, delimiter, opened := strings.Cut(line, "<<")
			value, rest, closed := strings.Cut(file, "\n"+delimiter+"\n")
			equal(t, opened && closed, true)
			outputs[name], file = value, rest
		}
	}
	return outputs
}

// outsideCodeBlocks returns the lines that would be rendered as Markdown or HTML.
func outsideCodeBlocks(markdown string) (prose string) {
	fence := ""
	for line := range strings.Lines(markdown) {
		trimmed := strings.TrimSpace(line)
		switch {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(trimmed, "text")
		case fence == "":
			prose += line
		case strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, "`") == "":
			fence = ""
		}
	}
	return prose
}
