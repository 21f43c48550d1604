package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/exitcodes"
	"github.com/timebox/timebox/internal/version"
)

// manifest describes the whole interface. Help, the manual page and completion are made from it.
type manifest struct {
	Name          string              `json:"name"`
	Version       string              `json:"version"`
	SchemaVersion string              `json:"schema_version"`
	Verbs         []verbInfo          `json:"verbs"`
	GlobalFlags   []flagInfo          `json:"global_flags"`
	ErrorCodes    []envelope.CodeInfo `json:"error_codes"`
	ExitCodes     []exitInfo          `json:"exit_codes"`
}

type verbInfo struct {
	Name    string     `json:"name"`
	Usage   string     `json:"usage"`
	Summary string     `json:"summary"`
	Values  []string   `json:"values,omitempty"`
	Flags   []flagInfo `json:"flags"`
}

type flagInfo struct {
	Name  string `json:"name"`
	Short string `json:"short,omitempty"`
	// Value is the placeholder of the flag's value, or "" for a switch.
	Value    string   `json:"value,omitempty"`
	Values   []string `json:"values,omitempty"`
	Default  string   `json:"default,omitempty"`
	Variable string   `json:"variable,omitempty"`
	Help     string   `json:"help"`
	group    string
	common   bool
}

type exitInfo struct {
	Code    int    `json:"code"`
	Meaning string `json:"meaning"`
}

var groupOrder = []string{
	"", "Command", "Limits", "Ending", "Waits and retries", "Progress", "Output", "Jobs", "Envelope",
}

func describeVerb(v verb) verbInfo {
	info := verbInfo{Name: v.name, Usage: v.usage(), Summary: v.summary, Values: v.values, Flags: []flagInfo{}}
	for _, flag := range newGrammar(v.newCommand()).Model.Flags {
		f := flagInfo{
			Name: "--" + flag.Name, Value: flag.PlaceHolder, Help: flag.Help,
			Default: flag.Tag.Get("unset"), Variable: flag.Tag.Get("variable"),
			group: flag.Tag.Group, common: flag.Tag.Has("common"),
		}
		if flag.Short != 0 {
			f.Short = "-" + string(flag.Short)
		}
		if values := flag.Tag.Get("values"); values != "" {
			f.Values = strings.Split(values, ",")
		}
		info.Flags = append(info.Flags, f)
	}
	slices.SortStableFunc(info.Flags, func(a, b flagInfo) int {
		return slices.Index(groupOrder, a.group) - slices.Index(groupOrder, b.group)
	})
	return info
}

func newManifest() manifest {
	m := manifest{
		Name: "timebox", Version: version.String(), SchemaVersion: envelope.SchemaVersion, ErrorCodes: envelope.Codes(),
		GlobalFlags: []flagInfo{
			{Name: "--help", Short: "-h", Help: "Show the common flags."},
			{Name: "--version", Help: "Show the version."},
			{Name: "--gnu", Help: "As the first argument: be plain GNU timeout(1)."},
		},
		ExitCodes: []exitInfo{
			{exitcodes.OK, "Success."},
			{exitcodes.StillRunning, "The job lives on: wait again, do not start it again."},
			{exitcodes.Timeout, "A limit fired, and the command is gone."},
			{exitcodes.Failure, "An error of timebox itself."},
			{exitcodes.NotExecutable, "The command cannot be run."},
			{exitcodes.NotFound, "The command was not found."},
			{exitcodes.ForSignal(0), "Plus n: signal n ended the command or cancelled the call."},
		},
	}
	for _, v := range verbs() {
		m.Verbs = append(m.Verbs, describeVerb(v))
	}
	return m
}

func (m manifest) json() string {
	encoded, _ := json.MarshalIndent(m, "", "  ") // It holds only strings, numbers and slices.
	return string(encoded) + "\n"
}

// synopsis is a flag as help shows it: "-t, --timeout D".
func (f flagInfo) synopsis() string {
	text := strings.TrimSpace(f.Name + " " + f.Value)
	if f.Short != "" {
		return f.Short + ", " + text
	}
	return text
}

// description is the help with the default and the variable.
func (f flagInfo) description() string {
	text := f.Help
	if f.Default != "" {
		text += " Default: " + f.Default + "."
	}
	if f.Variable != "" {
		text += " Also " + f.Variable + "."
	}
	return text
}
