package mcp

import (
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/timebox/timebox/heartbeat"
)

// longestSilence keeps a call alive with a client that restarts its own timer at each notification.
const longestSilence = 12 * time.Second

// relayProgress turns a call's heartbeats into progress notifications until stop is called, and sends one
// of its own where they are further apart than longestSilence.
func relayProgress(ctx context.Context, request *sdk.CallToolRequest) (onBeat func(heartbeat.Beat), stop func()) {
	token, began := request.Params.GetProgressToken(), time.Now()
	if token == nil {
		return func(heartbeat.Beat) {}, func() {}
	}
	ctx, stop = context.WithCancel(ctx)
	beats := make(chan heartbeat.Beat, 1)
	go func() {
		for count := 1; ; count++ {
			var beat heartbeat.Beat
			select {
			case <-ctx.Done():
				return
			case beat = <-beats:
			case <-time.After(longestSilence):
				beat = heartbeat.Beat{Elapsed: time.Since(began), Waiting: "the call goes on"}
			}
			// A client that has gone shows as the end of stdin.
			_ = request.Session.NotifyProgress(ctx,
				&sdk.ProgressNotificationParams{ProgressToken: token, Progress: float64(count), Message: beat.String()})
		}
	}()
	return func(beat heartbeat.Beat) {
		select {
		case beats <- beat:
		default:
		}
	}, stop
}
