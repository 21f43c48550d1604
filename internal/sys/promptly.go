package sys

import "time"

// FileTimeout is how long a file system may take before it counts as not answering, as a mount does whose server is
// gone.
const FileTimeout = 150 * time.Millisecond

// Promptly returns the answer to a question for the file system, or the fallback if none comes within
// FileTimeout. No signal interrupts such a call, so ask then runs on.
func Promptly[Answer any](ask func() Answer, fallback Answer) Answer {
	answered := make(chan Answer, 1)
	go func() { answered <- ask() }()
	select {
	case answer := <-answered:
		return answer
	case <-time.After(FileTimeout):
		return fallback
	}
}
