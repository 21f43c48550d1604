//go:build darwin || standin

package proc

import "time"

// Alarm never rings: macOS has no timer that sends CONT.
type Alarm struct{}

// NewAlarm returns an Alarm.
func NewAlarm() *Alarm { return &Alarm{} }

// Set does nothing.
func (*Alarm) Set(time.Time) {}
