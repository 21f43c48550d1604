//go:build unix

package run_test

import (
	"context"
	"fmt"
	"time"

	"github.com/timebox/timebox/run"
)

func ExampleRun() {
	result := run.Run(context.Background(), run.Spec{
		Command: []string{"sh", "-c", "echo 'Step 1/2: fetch'; echo 'Step 2/2: upload'; sleep 60"},
		Timeout: time.Second,
	})
	fmt.Println(result.Error.Code, result.Meta.ExitCode)
	fmt.Println(result.Data.CompletedSteps, result.Data.CurrentStep)
	// Output:
	// TIMEOUT 124
	// [fetch] upload
}
