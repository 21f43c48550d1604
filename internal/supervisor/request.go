package supervisor

import (
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/console"
	"github.com/timebox/timebox/internal/engine"
	"github.com/timebox/timebox/internal/jobstore"
)

// Request is all that a supervisor is told.
type Request struct {
	Order
	Began time.Time
}

// Order is the part of a request that crosses the link as it is.
type Order struct {
	Spec     engine.Spec
	BeganNS  int64
	Delivery console.Delivery
	Pulse    console.Pulse
	Live     bool
	Verbose  bool
	// Relay sends heartbeats and the envelope to the front instead of printing them.
	Relay bool
	// CallerGroup is the process group with which the command shares the terminal, or 0.
	CallerGroup int
	Keep        Keep
	Naming      jobstore.Naming
	// Warnings are about the call itself.
	Warnings []Warning
}

// Warning is an envelope.Warning without a context.
type Warning struct {
	Code    envelope.WarningCode
	Message string
}

// Keep says when a foreground run's output is saved.
type Keep int

// The choices.
const (
	KeepIfCut Keep = iota
	KeepNothing
	// KeepInstead always saves the output, and leaves it out of the envelope.
	KeepInstead
)
