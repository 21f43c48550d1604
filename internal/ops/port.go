package ops

import (
	"context"
	"errors"
	"strconv"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/option"
	"github.com/timebox/timebox/internal/port"
	"github.com/timebox/timebox/internal/report"
	"github.com/timebox/timebox/internal/text"
)

// CleanupPort ends the listeners on a TCP port.
func CleanupPort(call *Call, o *option.Cleanup, operand string) Reply {
	return call.interruptible(func(ctx context.Context) (report.Report, error) {
		number, err := strconv.Atoi(operand)
		if err != nil || number < 1 || number > 65535 {
			return report.Report{}, report.Invalid("%q is not a port number between 1 and 65535", operand)
		}
		var result port.Result
		if o.DryRun {
			result.Seen, err = port.Find(number)
		} else {
			result, err = port.Free(ctx, number)
		}
		data := &envelope.Data{Port: number, KilledPIDs: []int{}, Processes: []envelope.Process{}}
		for _, p := range result.Seen {
			data.Processes = append(data.Processes, envelope.Process{PID: new(p.PID), Program: text.OneLine(p.Name)})
		}
		for _, p := range result.Signalled {
			data.KilledPIDs = append(data.KilledPIDs, p.PID)
		}
		r := report.Success(data)
		if problem, ok := errors.AsType[*report.Problem](err); ok {
			r.Fail(problem)
			return r, nil
		}
		return r, err
	})
}
