// Package mcp serves timebox's operations as Model Context Protocol tools over stdio.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/timebox/timebox/internal/ops"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/render"
	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
	"github.com/timebox/timebox/internal/sys/proc"
	"github.com/timebox/timebox/internal/version"
)

// Serve serves until stdin closes or a signal comes, which it returns. The caller must then exit:
// that is what ends the trees of the foreground calls that are still under way.
// No call takes longer than callLimit, unless that is 0.
func Serve(signals <-chan sys.Signal, callLimit time.Duration) (sys.Signal, error) {
	ipc.CloseInherited(ipc.Inherited())
	server := sdk.NewServer(&sdk.Implementation{Name: "timebox", Version: version.String()},
		&sdk.ServerOptions{Instructions: instructions})
	for _, t := range tools() {
		t.InputSchema = inputSchema(t.parameters, t.required...)
		server.AddTool(&t.Tool, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return t.handle(ctx, request, callLimit), nil
		})
	}
	// A command that uses up the user's processes must not take the other calls down with it.
	const threads = 16
	proc.ReserveThreads(threads)
	input := newLineTransport(ipc.Stdin, os.Stdout)
	served := make(chan error, 1)
	go func() {
		served <- server.Run(context.Background(), input)
	}()
	select {
	case sig := <-signals:
		return sig, nil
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

func (t tool) handle(ctx context.Context, request *sdk.CallToolRequest, limit time.Duration) *sdk.CallToolResult {
	signals := make(chan sys.Signal, 1)
	stop := context.AfterFunc(ctx, func() { signals <- sys.Terminate })
	defer stop()
	onBeat, stopProgress := relayProgress(ctx, request)
	defer stopProgress()
	call := &ops.Call{Began: time.Now(), Limit: limit, Signals: signals, OnBeat: onBeat}
	call.Delivery.Caller = option.MCP
	given, err := check(request.Params.Arguments, t.parameters)
	if err == nil {
		err = call.Prepare(*bind[option.Envelope](given))
	}
	if err != nil {
		return result(call, call.Failed(err))
	}
	return result(call, t.execute(call, given))
}

func result(call *ops.Call, reply ops.Reply) *sdk.CallToolResult {
	defer reply.Close()
	reply.Report.Envelope.Meta.DurationMS = time.Since(call.Began).Milliseconds()
	fitted, page := render.Fit(reply.Report, call.Delivery.Format, reply.Save)
	encoded := bytes.TrimSpace(page.Result)
	return &sdk.CallToolResult{
		Content:           []sdk.Content{&sdk.TextContent{Text: string(encoded)}},
		StructuredContent: json.RawMessage(encoded),
		IsError:           !fitted.OK,
	}
}
