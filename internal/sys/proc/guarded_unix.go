//go:build unix

package proc

import "github.com/timebox/timebox/internal/sys/inspect"

// Members lists the processes of a supervisor that lives.
func (g *Guardian) Members() ([]inspect.Process, error) {
	return inspect.Descendants(g.supervisor.PID())
}
