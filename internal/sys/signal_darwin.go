package sys

const (
	// LastSignal is the highest signal number.
	LastSignal Signal = 31
	// firstRealtime is out of range, since macOS has no real-time signals.
	firstRealtime Signal = 1 << 20
	nameOfIO             = "IO"
)
