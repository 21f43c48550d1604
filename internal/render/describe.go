package render

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/timebox/timebox/envelope"
	"github.com/timebox/timebox/internal/text"
	"github.com/timebox/timebox/internal/units"
)

// describe writes as text what a verb has found out beside a command's output. Each verb fills
// fields of its own, which tell them apart.
func describe(out *bytes.Buffer, data *envelope.Data) {
	t := table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	switch {
	case data.TotalCount != nil:
		t.jobs(data.Processes)
	case data.Scripts != nil:
		t.scripts(data.Scripts)
	case data.Port != 0:
		t.listeners(data)
	case data.Command != "":
		t.status(data)
	case data.PID != nil && data.Exit == nil:
		t.row(fmt.Sprintf("job %s is %s (pid %d)", data.ID, data.State, *data.PID))
	}
	_ = t.Flush() // A buffer takes every write.
	if data.Failure != nil && data.Output != nil && *data.Output != "" {
		out.WriteByte('\n')
	}
}

type table struct{ *tabwriter.Writer }

func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = text.OneLine(cells[i])
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// field leaves out a value that is empty.
func (t table) field(name, value string) {
	if value != "" {
		t.row(name, value)
	}
}

func (t table) jobs(jobs []envelope.Process) {
	t.row("ID", "STATE", "PID", "TIME", "DIR", "COMMAND")
	for _, job := range jobs {
		t.row(job.ID, state(job), strconv.Itoa(*job.PID), runtime(job), job.Dir, text.Clip(job.Command, 60))
	}
}

func (t table) scripts(scripts []envelope.Script) {
	t.row("NAME", "LIMIT", "SOURCE", "COMMAND")
	for _, s := range scripts {
		t.row(s.Name, units.Format(time.Duration(s.TimeoutMS)*time.Millisecond), s.Source, s.Command)
	}
}

func (t table) listeners(data *envelope.Data) {
	if len(data.Processes) == 0 {
		t.row(fmt.Sprintf("no process was seen to listen on port %d", data.Port))
	}
	for _, p := range data.Processes {
		fate := "listens on"
		if slices.Contains(data.KilledPIDs, *p.PID) {
			fate = "was told to give up"
		}
		t.row(fmt.Sprintf("%s %s port %d", text.Process(p.Program, *p.PID), fate, data.Port))
	}
}

func (t table) status(data *envelope.Data) {
	t.field("id", data.ID)
	t.field("state", state(data.Process))
	t.field("pid", strconv.Itoa(*data.PID))
	t.field("command", data.Command)
	t.field("dir", data.Dir)
	t.field("started", data.StartedAt)
	t.field("time", runtime(data.Process))
	t.field("ports", strings.Trim(fmt.Sprint(data.Ports), "[]"))
	if data.Diagnosis != nil {
		t.field("doing", doing(data.Diagnosis))
		t.field("in", strings.Join(data.Diagnosis.Parents, " > "))
		for _, place := range data.Diagnosis.Related {
			t.field("also", describePlace(place))
		}
	}
	if failure := data.Failure; failure != nil {
		t.field("failure", string(failure.Code)+": "+failure.Message)
		t.field("advice", failure.Suggestion)
	}
}

// state adds how a job ended.
func state(p envelope.Process) string {
	switch {
	case p.Exit != nil && p.Signal != "":
		return fmt.Sprintf("%s (%s)", p.State, p.Signal)
	case p.Exit != nil && p.ExitCode != nil:
		return fmt.Sprintf("%s (exit %d)", p.State, *p.ExitCode)
	}
	return string(p.State)
}

func runtime(p envelope.Process) string {
	return units.Rough(time.Duration(*p.RuntimeMS) * time.Millisecond)
}

func doing(d *envelope.Diagnosis) string {
	facts := []string{text.Process(d.Program, d.PID), d.Address, d.Path, d.Prompt, d.Reason, d.Location}
	if d.HolderPID != 0 {
		facts = append(facts, "held by "+text.Process(d.HolderProgram, d.HolderPID))
	}
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return strings.TrimSuffix(string(d.Kind)+": "+strings.Join(facts, ", "), ": ")
}
