//go:build unix

package gnu

import (
	"strings"
	"syscall"
	"time"
)

// options are a parsed command line. A duration of 0 is off.
type options struct {
	limit, killAfter              time.Duration
	signal                        syscall.Signal
	foreground, preserve, verbose bool
	command                       []string
	help, version                 bool
}

// option is one of timeout(1)'s. The order is the one in which an ambiguous prefix lists them.
type option struct {
	name       string
	letter     byte
	takesValue bool
}

var known = []option{
	{"foreground", 'f', false},
	{"kill-after", 'k', true},
	{"preserve-status", 'p', false},
	{"signal", 's', true},
	{"verbose", 'v', false},
	{"help", 0, false},
	{"version", 0, false},
}

// usageError is a message for stderr, without the program's name. It may be empty.
type usageError string

func (e usageError) Error() string { return string(e) }

// parser follows getopt_long: bundles, unique prefixes, and an end at the first operand.
type parser struct {
	options
	args []string
}

func parse(args []string) (options, error) {
	p := parser{options: options{signal: syscall.SIGTERM}, args: args}
	for len(p.args) > 0 && len(p.args[0]) > 1 && p.args[0][0] == '-' {
		arg := p.next()
		if arg == "--" {
			break
		}
		read := p.shorts
		if arg[1] == '-' {
			read = p.long
		}
		err := read(arg)
		if err != nil || p.help || p.version {
			return p.options, err
		}
	}
	if len(p.args) < 2 {
		return p.options, usageError("")
	}
	var err error
	p.limit, err = parseInterval(p.next())
	p.command = p.args
	return p.options, err
}

func (p *parser) next() string {
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *parser) long(arg string) error {
	prefix, value, attached := strings.Cut(arg[2:], "=")
	var matches []option
	possibilities := ""
	for _, o := range known {
		if strings.HasPrefix(o.name, prefix) {
			matches, possibilities = append(matches, o), possibilities+" '--"+o.name+"'"
		}
	}
	switch {
	case len(matches) == 0:
		return usageError("unrecognized option '" + arg + "'")
	case len(matches) > 1:
		return usageError("option '" + arg + "' is ambiguous; possibilities:" + possibilities)
	case attached && !matches[0].takesValue:
		return usageError("option '--" + matches[0].name + "' doesn't allow an argument")
	case !attached && matches[0].takesValue:
		if len(p.args) == 0 {
			return usageError("option '--" + matches[0].name + "' requires an argument")
		}
		value = p.next()
	}
	return p.apply(matches[0], value)
}

func (p *parser) shorts(arg string) error {
	for i := 1; i < len(arg); i++ {
		var o option
		for _, candidate := range known {
			if candidate.letter == arg[i] {
				o = candidate
			}
		}
		switch rest := arg[i+1:]; {
		case o.letter == 0:
			return usageError("invalid option -- '" + arg[i:i+1] + "'")
		case !o.takesValue:
			_ = p.apply(o, "")
		case rest != "":
			return p.apply(o, rest)
		case len(p.args) == 0:
			return usageError("option requires an argument -- '" + arg[i:i+1] + "'")
		default:
			return p.apply(o, p.next())
		}
	}
	return nil
}

func (p *parser) apply(o option, value string) (err error) {
	switch o.name {
	case "foreground":
		p.foreground = true
	case "preserve-status":
		p.preserve = true
	case "verbose":
		p.verbose = true
	case "help":
		p.help = true
	case "version":
		p.version = true
	case "kill-after":
		p.killAfter, err = parseInterval(value)
	case "signal":
		p.signal, err = parseSignal(value)
	}
	return err
}
