package engine

// Mode says how a run stands to the call that starts it.
type Mode uint8

// The modes.
const (
	// Foreground ends with the call.
	Foreground Mode = iota
	// Provisional is a foreground run that goes on as a job if the call has to answer before its end.
	Provisional
	// Detached is a job that the call waits for until its own limit.
	Detached
	// Background is a job that the call waits for only until it is ready.
	Background
)

// IsJob reports whether the caller asked for a job. Its limit is then a lifetime, and nobody need be waiting for it.
func (m Mode) IsJob() bool { return m == Detached || m == Background }

// MayOutliveCall reports whether the run has a record from its start, and a supervisor that can go on alone.
func (m Mode) MayOutliveCall() bool { return m != Foreground }
