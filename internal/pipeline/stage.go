package pipeline

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/timebox/timebox/internal/text"
)

// stage is what the text shows of one command in a pipeline.
type stage struct {
	// program is "" unless the stage is one program whose name is written out.
	program string
	// args has unknown in place of what is expanded.
	args []string
	// redirected means that its stdin is not the pipe.
	redirected bool
	// answers means that its status 1 may be a plain "no", as grep's is.
	answers bool
}

const unknown = "\x00"

func isPipe(command *syntax.BinaryCmd) bool {
	return command.Op == syntax.Pipe || command.Op == syntax.PipeAll
}

func flatten(statement *syntax.Stmt) []*syntax.Stmt {
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		if isPipe(command) {
			return append(flatten(command.X), flatten(command.Y)...)
		}
	case *syntax.TimeClause:
		if command.Stmt != nil {
			return flatten(command.Stmt)
		}
	}
	return []*syntax.Stmt{statement}
}

func functionsIn(file *syntax.File) (names []string) {
	syntax.Walk(file, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok && function.Name != nil {
			names = append(names, function.Name.Value)
		}
		return true
	})
	return names
}

func stagesOf(pipeline *syntax.Stmt, functions []string) (stages []stage) {
	for _, statement := range flatten(pipeline) {
		s := stage{answers: mayAnswer(statement, functions), redirected: slices.ContainsFunc(statement.Redirs, isInput)}
		if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
			s.program, s.args = programOf(call, functions)
		}
		stages = append(stages, s)
	}
	return stages
}

func isInput(r *syntax.Redirect) bool { return strings.HasPrefix(r.Op.String(), "<") }

// programOf returns "" for a function, and for a name that is expanded.
func programOf(call *syntax.CallExpr, functions []string) (program string, args []string) {
	for _, word := range call.Args {
		args = append(args, literal(word.Parts))
	}
	if len(args) == 0 || strings.Contains(path.Base(args[0]), unknown) || slices.Contains(functions, args[0]) {
		return "", nil
	}
	return path.Base(args[0]), args[1:]
}

func literal(parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.TrimPrefix(part.Value, `\`))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(literal(part.Parts))
		default:
			word.WriteString(unknown)
		}
	}
	return word.String()
}

// These, besides the greps, exit with 1 if they find nothing, or a difference.
var (
	answering    = []string{"rg", "ag", "diff", "cmp", "lsof", "fuser", "pidof", "ps", "which", "type", "printenv"}
	answeringGit = []string{"grep", "diff", "config", "check-ignore"}
)

func answers(program string, args []string) bool {
	if program != "git" {
		return strings.HasSuffix(program, "grep") || slices.Contains(answering, program)
	}
	for i, arg := range args {
		isValue := i > 0 && strings.EqualFold(args[i-1], "-c")
		if !isValue && !strings.HasPrefix(arg, "-") {
			return slices.Contains(answeringGit, arg)
		}
	}
	return false
}

// wrapsAnswer reports whether any word of a wrapper's arguments is such a program. A relative path is taken for an
// operand, as in "timeout 60 go test ./diff".
func wrapsAnswer(args []string) bool {
	words := strings.Fields(strings.Join(args, " "))
	for i, word := range words {
		if (path.IsAbs(word) || !strings.Contains(word, "/")) && answers(path.Base(word), words[i+1:]) {
			return true
		}
	}
	return false
}

// mayAnswer reports whether the status of a statement may be that of a search, a comparison or a test.
func mayAnswer(statement *syntax.Stmt, functions []string) (may bool) {
	syntax.Walk(statement, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.TestClause, *syntax.ArithmCmd, *syntax.LetClause:
			may = true
		case *syntax.CallExpr:
			program, args := programOf(node, functions)
			switch program {
			case "":
				may = may || len(node.Args) > 0
			case "[", "test", "read", "eval":
				may = true
			case "command":
				may = may || len(args) > 0 && (strings.EqualFold(args[0], "-v") || wrapsAnswer(args))
			case "xargs", "find", "sudo", "env", "timeout", "nice", "sh", "bash":
				may = may || wrapsAnswer(args)
			default:
				may = may || answers(program, args)
			}
			return false // The status of a substitution in its arguments is lost anyway.
		}
		return true
	})
	return may
}

// The statuses of a death by SIGPIPE, and of xargs after a command that has exited with 1.
const brokenPipe, xargsFailed = 141, 123

// failed returns the shell's arithmetic for whether the stage of that number has failed by itself.
func (s stage) failed(number int) string {
	return fmt.Sprintf("%s && ${%d} != %d", s.cutShort(number), number, brokenPipe)
}

// cutShort is the same for whether it has stopped before its work was done.
func (s stage) cutShort(number int) string {
	if s.answers {
		return fmt.Sprintf("${%[1]d} > 1 && ${%[1]d} != %d", number, xargsFailed)
	}
	return fmt.Sprintf("${%d} > 0", number)
}

// readsToTheEnd reports whether the first of the stages is known to read all of its input, unless it fails.
func readsToTheEnd(stages []stage) bool {
	s := stages[0]
	stopsEarly := func(pattern string) bool {
		return slices.ContainsFunc(s.args, regexp.MustCompile(pattern).MatchString)
	}
	const searchOptions = `^(-[a-zA-Z0-9]*[qmlL]|--(quiet|silent|max-count|files))`
	// These end with status 0 when their own reader leaves.
	hidesBrokenPipe := s.program == "rg" || s.program == "jq"
	if s.redirected || hidesBrokenPipe && len(stages) > 1 && !readsToTheEnd(stages[1:]) {
		return false
	}
	switch s.program {
	case "cat", "tee", "tail", "tac", "sort", "uniq", "wc", "tr",
		"cut", "nl", "column", "gzip", "base64", "sha256sum", "xargs":
		return true
	case "grep", "egrep", "fgrep", "rg":
		return !stopsEarly(searchOptions + `|^-?` + unknown + `$`)
	case "sed":
		return !stopsEarly(`(^|[^a-zA-Z])[qQ]([^a-zA-Z]|$)|^-[a-zA-Z]*f|^--file|` + unknown)
	case "awk", "gawk":
		return !stopsEarly(`^-f|`+unknown) && !text.ContainsAny(strings.Join(s.args, " "), "exit", "nextfile", "BEGIN")
	case "jq":
		return !stopsEarly(`^-[a-zA-Z]*[nf]|^--(null-input|from-file)|halt|` + unknown)
	}
	return false
}
