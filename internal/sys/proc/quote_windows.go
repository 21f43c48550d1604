package proc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// A process gets one line of text, and splits that into arguments by rules of its own. Most follow the
// C runtime's. cmd, and so every batch file, and the programs of MSYS2, such as Git's bash, do not.

// The most that CreateProcess takes, and that cmd does.
const longestLine, longestForCmd = 32766, 8191

// wideLength counts characters as the system does.
func wideLength(text string) int { return len(utf16.Encode([]rune(text))) }

// commandLine returns the program to start, and the line that gives it the command's arguments.
func (c Command) commandLine() (program, line string, err error) {
	program, err = c.program()
	if err != nil {
		return "", "", err
	}
	args, last := c.Args[1:], len(c.Args)-1
	switch {
	case hasExtension(program, ".bat;.cmd"):
		line, err = batchLine(program, args)
		return systemCmd(), line, err
	case strings.EqualFold(filepath.Base(program), "cmd.exe") && last >= 2 && strings.EqualFold(c.Args[last-1], "/c"):
		line, err = cmdTextLine(program, c.Args[1:last], c.Args[last])
	case usesMSYS(program):
		line, err = msysLine(program, args)
	default:
		// Some programs find their files by their first word, or take a slash in it for an option.
		line = windows.ComposeCommandLine(slices.Concat([]string{program}, args))
	}
	return program, line, err
}

// cmdTextLine gives cmd shell text as it is, inside the pair of quotes that cmd takes off.
func cmdTextLine(cmd string, switches []string, text string) (string, error) {
	text = strings.TrimRight(text, "\r\n")
	if strings.ContainsAny(text, "\r\n") {
		return "", UnquotableError("cmd would run only the first line of the text; join the lines with &&")
	}
	line := windows.ComposeCommandLine(slices.Concat([]string{cmd}, switches)) + ` "` + text + `"`
	if wideLength(line) > longestForCmd {
		return "", UnquotableError(fmt.Sprintf("with its quoting, the line has more than the %d characters that cmd takes",
			longestForCmd))
	}
	return line, nil
}

// batchLine has cmd run a batch file, with extensions for keepPercents and without the expansion of !NAME!.
func batchLine(file string, args []string) (string, error) {
	words := []string{`"` + file + `"`}
	for i, arg := range args {
		if why := unfitForBatch(arg); why != "" {
			return "", UnquotableError(fmt.Sprintf("it is a batch file, and cmd cannot pass on argument %d, which has %s", i+1, why))
		}
		words = append(words, quoteForBatch(arg))
	}
	return cmdTextLine(systemCmd(), []string{"/d", "/e:on", "/v:off", "/s", "/c"},
		keepPercents(strings.Join(words, " ")))
}

// unfitForBatch names what keeps an argument from meaning the same to cmd and to a program that the
// batch file passes it to. An escaped quote still ends the quoting for cmd, until the next one.
func unfitForBatch(arg string) string {
	parts := strings.Split(arg, `"`)
	switch {
	case strings.ContainsAny(arg, "\r\n"):
		return "a line break"
	case len(parts)%2 == 0:
		return "a double quote without a partner"
	}
	for i := 1; i < len(parts); i += 2 {
		if strings.ContainsAny(parts[i], "&|<>^(),;=") || strings.ContainsFunc(parts[i], unicode.IsSpace) {
			return "a space or one of &|<>^(),;= between double quotes"
		}
	}
	return ""
}

// quoteForBatch leaves a plain word bare, since a batch file may compare %1 with it.
func quoteForBatch(arg string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-_./\:+@#$*?`, r)
	}
	if arg != "" && !strings.ContainsFunc(arg, special) && !strings.HasSuffix(arg, `\`) {
		return arg
	}
	// EscapeArg puts quotes only around text with a space, so it is given one to take out again.
	return `"` + windows.EscapeArg(" " + arg)[2:]
}

// keepPercents follows each % with an empty part of the variable cd, which cmd expands in place of
// anything that the % would have begun. Quotes do not stop expansion, and there is no escape.
func keepPercents(text string) string { return strings.ReplaceAll(text, "%", "%%cd:~,%") }
