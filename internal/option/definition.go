package option

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Definition is what the tags say of one option.
type Definition struct {
	// Flag and Short have their dashes.
	Flag, Short string
	// Argument is its name over MCP, or "".
	Argument     string
	ArgumentHelp string
	Default      string
	Variable     string
	Values       []string
	// Field is where its value goes.
	Field reflect.StructField

	mcpSays, goSays string
}

// Of returns the options of one of this package's structs.
func Of(options reflect.Type) []Definition {
	var definitions []Definition
	for _, field := range reflect.VisibleFields(options) {
		if field.Tag.Get("help") != "" {
			definitions = append(definitions, define(field))
		}
	}
	return definitions
}

func define(field reflect.StructField) Definition {
	tag, name := field.Tag.Get, dashed(field.Name)
	d := Definition{
		Flag: "--" + name, Argument: cmp.Or(tag("mcp"), strings.ReplaceAll(name, "-", "_")),
		ArgumentHelp: cmp.Or(tag("mcphelp"), tag("help")),
		Default:      tag("unset"), Variable: tag("variable"), Field: field, goSays: tag("go"),
	}
	if d.Argument == "-" {
		d.Argument = ""
	}
	d.mcpSays = cmp.Or(tag("mcpsays"), d.Argument)
	if tag("short") != "" {
		d.Short = "-" + tag("short")
	}
	if tag("values") != "" {
		d.Values = strings.Split(tag("values"), ",")
	}
	return d
}

// dashed turns "ReadyPort" into "ready-port", as kong does.
func dashed(name string) string {
	var out []rune
	previous := 'A'
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			out = append(out, '-')
		}
		out, previous = append(out, unicode.ToLower(r)), r
	}
	return string(out)
}

// All returns the options of every verb. One that several verbs take is there several times.
func All() []Definition { return everyOption() }

var everyOption = sync.OnceValue(func() (definitions []Definition) {
	for verb := range reflect.TypeFor[all]().Fields() {
		definitions = append(definitions, Of(verb.Type)...)
	}
	return definitions
})

// Find returns the option that has a long or short flag.
func Find(flag string) (Definition, bool) {
	i := slices.IndexFunc(All(), func(d Definition) bool { return d.Flag == flag || d.Short == flag })
	if i < 0 {
		return Definition{}, false
	}
	return All()[i], true
}
