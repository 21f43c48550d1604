// Package supervise runs a supervisor process to its end as soon as the packages that it needs are
// initialised, which spares it those of the MCP SDK. Importing it has that effect, so only package main may.
package supervise

import (
	"os"

	"github.com/timebox/timebox/internal/early"
	"github.com/timebox/timebox/internal/role"
	"github.com/timebox/timebox/internal/supervisor"
)

func init() {
	if link, ok := role.Supervisor(os.Args); ok {
		os.Exit(supervisor.Main(link, early.Start.Signals))
	}
}
