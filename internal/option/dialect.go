package option

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Dialect is the way in which a caller names options and verbs. Messages are written for the command
// line, and pass through a Dialect before any text of a user's or a command's is put into them.
type Dialect uint8

// The dialects.
const (
	CommandLine Dialect = iota
	MCP
	Go
)

// mention matches a call of timebox in backquotes, or a flag.
var mention = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`timebox [^`]*`|(?:^|[ (])--?[a-zA-Z][a-zA-Z-]*")
})

// name is "" if the caller cannot give the option.
func (d Dialect) name(o Definition) string {
	switch d {
	case MCP:
		return o.mcpSays
	case Go:
		return o.goSays
	}
	return o.Flag
}

// Say renames the options in text. Flags that are not timebox's stay as they are.
func (d Dialect) Say(text string) string {
	said, _ := d.translate(text)
	return said
}

// Sayf is Say for a format. The values are left as they are.
func (d Dialect) Sayf(format string, values ...any) string {
	return fmt.Sprintf(d.Say(format), values...)
}

// Offer is Say for advice that the caller may be unable to take. It is then "".
func (d Dialect) Offer(advice string) string {
	said, offered := d.translate(advice)
	if !offered {
		return ""
	}
	return said
}

// Choose returns the first wording whose options the caller has.
func (d Dialect) Choose(wordings ...string) string {
	for _, wording := range wordings {
		if said := d.Offer(wording); said != "" {
			return said
		}
	}
	return ""
}

func (d Dialect) translate(text string) (said string, offered bool) {
	if d == CommandLine {
		return text, true
	}
	offered = true
	said = mention().ReplaceAllStringFunc(text, func(match string) string {
		if call, ok := strings.CutPrefix(match, "`timebox "); ok {
			translated, possible := d.call(strings.Fields(strings.TrimSuffix(call, "`")))
			offered = offered && possible
			return "`" + translated + "`"
		}
		flag := strings.TrimLeft(match, " (")
		o, ours := Find(flag)
		if !ours {
			return match
		}
		if d.name(o) == "" {
			offered = false
			return match
		}
		return strings.TrimSuffix(match, flag) + d.name(o)
	})
	return said, offered
}

// call turns "proc output dev --grep RE" into "proc action=output process_id=dev grep=RE". A Go
// program has no verbs, and is left with the command line's.
func (d Dialect) call(words []string) (translated string, possible bool) {
	if d != MCP || len(words) < 2 || words[0] != "proc" {
		return "timebox " + strings.Join(words, " "), d != MCP
	}
	translated, next := "proc action="+strings.ReplaceAll(words[1], "-", "_"), " process_id="
	if words[1] == "cleanup-port" {
		next = " port="
	}
	for _, word := range words[2:] {
		o, isFlag := Find(word)
		switch {
		case !isFlag:
			translated += next + word
		case o.Field.Tag.Get("placeholder") == "":
			translated += " " + o.Argument + "=true"
		default:
			next = " " + o.Argument + "="
		}
	}
	return translated, true
}
