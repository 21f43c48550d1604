package sys

const (
	// LastSignal is the highest signal number.
	LastSignal Signal = 64
	// firstRealtime is glibc's SIGRTMIN; it keeps 32 and 33 for itself.
	firstRealtime Signal = 34
	// nameOfIO is the one of SIGIO's two names that GNU's tools print.
	nameOfIO = "POLL"
)
