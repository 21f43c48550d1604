package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/units"
)

// newGrammar returns kong's parser for a command's flags.
func newGrammar(c command) *kong.Kong {
	// kong's own mappers replace invalid UTF-8, which file names may hold, and read 010 as octal.
	text := kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		target.SetString(ctx.Scan.Pop().String())
		return nil
	})
	number := kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		digits := ctx.Scan.Pop().String()
		value, err := strconv.ParseInt(digits, 10, 32)
		target.SetInt(value)
		if err != nil {
			return fmt.Errorf("%q is not a whole number", digits)
		}
		return nil
	})
	if c.flags == nil {
		return kong.Must(&struct{}{}, kong.NoDefaultHelp())
	}
	return kong.Must(c.flags, kong.NoDefaultHelp(),
		kong.KindMapper(reflect.String, text), kong.KindMapper(reflect.Int, number))
}

// commandLine is what is left of the arguments once the flags have been applied.
type commandLine struct {
	operands []string
	// afterDashes means that the operands followed "--".
	afterDashes   bool
	help, version bool
}

// splitter separates flags from operands, which kong cannot do for a run: flags end at the command, and
// a duration may stand among them. It hands kong each flag as --name=value.
type splitter struct {
	commandLine
	// grammar is built on first use, so that a call without flags pays nothing for it.
	grammar  func() *kong.Kong
	isRun    bool
	args     []string
	flags    []string
	duration *string
	err      error
}

// parse applies the flags in args to c. Even with an error it applies all that it can, since some
// say where the error is to be reported.
func parse(c command, args []string) (commandLine, error) {
	run, isRun := c.flags.(*option.Run)
	s := &splitter{grammar: sync.OnceValue(func() *kong.Kong { return newGrammar(c) }), isRun: isRun, args: args}
	s.split()
	if len(s.flags) > 0 {
		if _, err := s.grammar().Parse(s.flags); err != nil {
			s.fail(report.Invalid("%v", err))
			_, _ = s.grammar().Parse(slices.DeleteFunc(s.flags, func(flag string) bool {
				_, err := s.grammar().Parse([]string{flag})
				return err != nil
			}))
		}
	}
	if s.duration != nil {
		if _, err := units.ParseDuration(*s.duration); err != nil {
			s.fail(report.Invalid("%v", err))
		} else if run.Timeout != nil {
			s.fail(report.Invalid("the limit is given twice: as %q and with --timeout", *s.duration).
				Suggest("If the first is the command's name, put -- before it."))
		}
		run.Timeout = s.duration
	}
	return s.commandLine, s.err
}

func (s *splitter) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *splitter) next() string {
	arg := s.args[0]
	s.args = s.args[1:]
	return arg
}

func (s *splitter) split() {
	for len(s.args) > 0 {
		arg := s.next()
		switch {
		case arg == "--":
			s.operands, s.afterDashes = append(s.operands, s.args...), true
			return
		case s.isRun && s.duration == nil && units.MeantAsDuration(arg):
			s.duration = &arg
		case strings.HasPrefix(arg, "--"):
			s.long(arg[2:])
		case len(arg) > 1 && arg[0] == '-':
			s.shorts(arg[1:])
		case s.isRun:
			s.operands = append([]string{arg}, s.args...)
			return
		default:
			s.operands = append(s.operands, arg)
		}
	}
}

func (s *splitter) find(matches func(*kong.Flag) bool) *kong.Flag {
	flags := s.grammar().Model.Flags
	if i := slices.IndexFunc(flags, matches); i >= 0 {
		return flags[i]
	}
	return nil
}

func (s *splitter) long(arg string) {
	name, value, attached := strings.Cut(arg, "=")
	switch name {
	case "help":
		s.help = s.err == nil
		return
	case "version":
		s.version = s.err == nil
		return
	case "detach":
		s.fail(report.Invalid("unknown flag --detach").
			Suggest("--background starts a job, and --on-timeout detach makes one of a command that is still running at the limit."))
		return
	case "gnu":
		s.fail(report.Invalid("--gnu must be the very first argument"))
		return
	}
	flag := s.find(func(f *kong.Flag) bool { return f.Name == name })
	switch {
	case flag == nil:
		_, err := s.grammar().Parse([]string{"--" + name}) // kong's error suggests a similar flag.
		s.fail(report.Invalid("%v", err).
			Suggest("`timebox help` lists the flags. The command's own flags go after its name."))
	case attached:
		s.flags = append(s.flags, "--"+name+"="+value)
	default:
		s.add(flag)
	}
}

func (s *splitter) shorts(letters string) {
	word, _, _ := strings.Cut(letters, "=")
	if s.find(func(f *kong.Flag) bool { return f.Name == word }) != nil {
		s.fail(report.Invalid("unknown flag -%s, did you mean \"--%[1]s\"?", word))
		s.long(letters)
		return
	}
	for i, letter := range letters {
		flag := s.find(func(f *kong.Flag) bool { return f.Short == letter })
		switch rest := letters[i+1:]; {
		case letter == 'h':
			s.help = s.err == nil
		case flag == nil:
			s.fail(report.Invalid("unknown flag -%c", letter).Suggest("`timebox help` lists the flags."))
			return
		case flag.IsBool() || rest == "":
			s.add(flag)
		default:
			s.flags = append(s.flags, "--"+flag.Name+"="+strings.TrimPrefix(rest, "="))
			return
		}
	}
}

// add takes the flag's value, if it has one, from the next argument, whatever that looks like.
func (s *splitter) add(flag *kong.Flag) {
	switch {
	case flag.IsBool():
		s.flags = append(s.flags, "--"+flag.Name)
	case len(s.args) == 0:
		s.fail(report.Invalid("--%s needs a value: %s", flag.Name, flag.PlaceHolder))
	default:
		s.flags = append(s.flags, "--"+flag.Name+"="+s.next())
	}
}
