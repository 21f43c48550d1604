package mcp

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/report"
)

// parameter is an argument that a tool takes.
type parameter struct {
	option.Definition
	// actions are the ones that use it, if not all do.
	actions []string
}

// parametersOf returns the options of a struct that MCP offers.
func parametersOf(options reflect.Type) (parameters []parameter) {
	for _, d := range option.Of(options) {
		if d.Argument != "" {
			parameters = append(parameters, parameter{Definition: d})
		}
	}
	return parameters
}

func withValues(parameters []parameter, name string, values []string) []parameter {
	parameters[slices.IndexFunc(parameters, func(p parameter) bool { return p.Argument == name })].Values = values
	return parameters
}

// inputSchema gives no type a null form, since some clients reject that.
func inputSchema(parameters []parameter, required ...string) *jsonschema.Schema {
	schema := &jsonschema.Schema{
		Type: "object", Properties: make(map[string]*jsonschema.Schema), Required: required,
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, p := range parameters {
		property := &jsonschema.Schema{Type: jsonType(p.Field.Type), Description: p.description()}
		if property.Type == "array" {
			property.Items = &jsonschema.Schema{Type: jsonType(p.Field.Type.Elem())}
		}
		if property.Type == "object" {
			property.AdditionalProperties = &jsonschema.Schema{Type: jsonType(p.Field.Type.Elem())}
		}
		for _, value := range p.Values {
			property.Enum = append(property.Enum, value)
		}
		schema.Properties[p.Argument], schema.PropertyOrder = property, append(schema.PropertyOrder, p.Argument)
	}
	return schema
}

// description is short, since a client pays for it in every conversation. It names the action only of an
// argument that one alone takes.
func (p parameter) description() string {
	description := option.MCP.Say(p.ArgumentHelp)
	if len(p.actions) == 1 {
		return p.actions[0] + ": " + description
	}
	return description
}

func jsonType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return jsonType(t.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.Int:
		return "integer"
	case reflect.Slice:
		return "array"
	case reflect.Map:
		return "object"
	}
	return "string"
}

// arguments are those of one call, once check has passed them.
type arguments struct{ object gjson.Result }

// check does what the SDK's typed handler would, so that bad arguments get an envelope too.
func check(raw json.RawMessage, parameters []parameter) (arguments, error) {
	object := gjson.ParseBytes(raw)
	if object.Type == gjson.Null {
		return arguments{}, nil
	} else if !object.IsObject() {
		return arguments{}, report.Invalid("bad arguments: they must be an object")
	}
	for name, value := range object.ForEach {
		i := slices.IndexFunc(parameters, func(p parameter) bool { return strings.EqualFold(p.Argument, name.Str) })
		if i < 0 {
			return arguments{}, unknownArgument(name.Str, parameters)
		}
		err := json.Unmarshal([]byte(value.Raw), reflect.New(parameters[i].Field.Type).Interface())
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			what := "argument"
			if jsonType(wrong.Type) != jsonType(parameters[i].Field.Type) {
				what = "each value in argument"
			}
			return arguments{},
				report.Invalid("%s %q must be of type %s, not %s", what, name.Str, jsonType(wrong.Type), wrong.Value)
		}
	}
	return arguments{object}, nil
}

// unknownArgument names the argument that was meant, if the caller has used another tool's word for it.
func unknownArgument(name string, parameters []parameter) error {
	problem := report.Invalid("bad arguments: unknown field %q", name)
	for _, words := range []string{
		"path: cwd dir directory workdir working_dir working_directory", "command: cmd program", "args: arguments argv",
		"script_name: script", "process_id: id job job_id pid",
		"timeout: timeout_ms timeout_seconds", "env: environment",
		"mode: background run_in_background", "grep_v: invert_match",
	} {
		meant, others, _ := strings.Cut(words, ":")
		offered := slices.ContainsFunc(parameters, func(p parameter) bool { return p.Argument == meant })
		if offered && slices.Contains(strings.Fields(others), strings.ToLower(name)) {
			if meant == "timeout" {
				meant += `, with a unit, as in "500ms" or "30s"`
			}
			return problem.Suggest("The argument for that is " + meant + ".")
		}
	}
	return problem
}

// bind returns a struct of options with the arguments that belong to it.
func bind[Options any](given arguments) *Options {
	options := new(Options)
	for _, p := range parametersOf(reflect.TypeFor[Options]()) {
		for name, value := range given.object.ForEach {
			if strings.EqualFold(p.Argument, name.Str) {
				field := reflect.ValueOf(options).Elem().FieldByIndex(p.Field.Index)
				_ = json.Unmarshal([]byte(value.Raw), field.Addr().Interface()) // check has tried that.
			}
		}
	}
	return options
}
