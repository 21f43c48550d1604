// Package mcp serves timebox's operations as Model Context Protocol tools over stdio.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/timebox/timebox/internal/fds"
	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/version"
)

// Serve serves until stdin closes or a signal comes, which it returns. The caller must then exit:
// that is what ends the trees of the foreground calls that are still under way.
func Serve(signals <-chan os.Signal) (syscall.Signal, error) {
	fds.CloseInherited()
	server := sdk.NewServer(&sdk.Implementation{Name: "timebox", Version: version.String()}, &sdk.ServerOptions{Instructions: instructions})
	if err := addTools(server); err != nil {
		return 0, err
	}
	input := newLineTransport(os.Stdin, os.Stdout)
	served := make(chan error, 1)
	go func() {
		served <- server.Run(context.Background(), input)
	}()
	select {
	case sig := <-signals:
		return sig.(syscall.Signal), nil
	case err := <-served:
		if input.inputEnded() {
			return 0, nil
		}
		return 0, err
	case <-input.ended:
	}
	// Replies that are nearly done may still be read.
	select {
	case <-served:
	case <-time.After(200 * time.Millisecond):
	}
	return 0, nil
}

// input is a tool's arguments.
type input interface {
	envelopeOptions() ops.EnvelopeOptions
	execute(call *ops.Call) ops.Reply
}

// enumeration lists the values of one argument.
type enumeration struct {
	property string
	values   []string
}

// addTool decodes the arguments itself, where the SDK's typed handler would, so that bad ones get an envelope too.
func addTool[In input](server *sdk.Server, tool *sdk.Tool, enumerations ...enumeration) error {
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		return err
	}
	// Pointers mark what is optional, but some clients reject the nullable types that they would give.
	for _, property := range schema.Properties {
		if len(property.Types) == 2 {
			property.Type, property.Types = property.Types[1], nil
		}
	}
	for _, e := range enumerations {
		for _, value := range e.values {
			schema.Properties[e.property].Enum = append(schema.Properties[e.property].Enum, value)
		}
	}
	tool.InputSchema = schema
	server.AddTool(tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		call := newCall(ctx, request)
		defer context.AfterFunc(ctx, func() { call.Signals <- syscall.SIGTERM })()
		var in In
		err := decode(request.Params.Arguments, &in)
		if err == nil {
			call.Delivery, err = in.envelopeOptions().Delivery()
		}
		if err != nil {
			return result(call, ops.Reply{Report: report.Failure(err)}), nil
		}
		return result(call, in.execute(call)), nil
	})
	return nil
}

func decode[In input](arguments json.RawMessage, in *In) error {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := wrong.Type.Kind().String()
		if wrong.Type.Kind() == reflect.Slice {
			wanted = "array"
		}
		return report.Invalid("argument %q must be of type %s, not %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wanted, wrong.Value)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return report.Invalid("bad arguments: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func newCall(ctx context.Context, request *sdk.CallToolRequest) *ops.Call {
	var beats atomic.Int64
	return &ops.Call{
		Began: time.Now(), Signals: make(chan os.Signal, 1),
		OnBeat: func(line string) {
			if token := request.Params.GetProgressToken(); token != nil {
				// A client that has gone shows as the end of stdin.
				_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(beats.Add(1)), Message: line})
			}
		},
	}
}

func result(call *ops.Call, reply ops.Reply) *sdk.CallToolResult {
	encoded := reply.Envelope
	if !reply.Delivered {
		reply.Report.Envelope.Meta.DurationMS = time.Since(call.Began).Milliseconds()
		_, encoded = reply.Report.Fit(call.Delivery.Format, nil)
	}
	encoded = bytes.TrimSpace(encoded)
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: string(encoded)}},
		StructuredContent: json.RawMessage(encoded),
		IsError:           !gjson.GetBytes(encoded, "ok").Bool(),
	}
}
