package jobstore

import (
	"errors"
	"slices"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// This file is for a sandbox that keeps a call from writing to the folder in which calls outside have their records.

// outsideAdvice says how a call in a sandbox gets at the jobs outside it.
const outsideAdvice = "If the MCP server started it, use that server's proc tool; a sandboxed call keeps records of its own."

// ErrReadOnly goes with the Problem for a store that a sandbox or a mount keeps from being written.
var ErrReadOnly = errors.New("the store is read-only")

func readOnly(place string) error {
	return report.Invalid("jobs and locks need a folder that can be written, but a sandbox or a mount makes %s read-only", place).
		Suggest("Run the command in the foreground and without a lock, or use the tools of the MCP server, which runs outside a sandbox. " +
			"If some folder can be written, set TIMEBOX_STATE_DIR to it.")
}

// LiveOutside returns the ids of the live jobs in the folders that were passed over for being read-only.
func (s *Store) LiveOutside() (ids []string) {
	for _, outside := range s.outside {
		records, _ := outside.List()
		for _, record := range records {
			if record.Live && !record.Foreground {
				ids = append(ids, record.ID)
			}
		}
	}
	return ids
}

// explainMissing adds to the error for an unknown id where that job is, or may be. It leaves any other as it is.
func (s *Store) explainMissing(id string, err error) error {
	if !isNotFound(err) {
		return err
	}
	if i := slices.IndexFunc(s.outside, func(outside *Store) bool { return exists(outside.recordDir(id)) }); i >= 0 {
		return report.Problemf(envelope.JobNotFound,
			"job %q was started outside this sandbox, and its record in %s is read-only here",
			id, s.outside[i].dir).Suggest(outsideAdvice)
	}
	if problem := report.ProblemOf(err); inspect.InFleetingSandbox() {
		problem.Suggestion += " " + outsideAdvice
	}
	return err
}
