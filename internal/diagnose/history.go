// Package diagnose says what a process tree is doing. It only computes: its input is a series of
// samples, and the same series always gives the same finding.
package diagnose

import (
	"slices"
	"time"

	"github.com/timebox/timebox/internal/sys/inspect"
)

// Sample is a tree and its output at one moment.
type Sample struct {
	// At is counted from the start of the command.
	At time.Duration
	inspect.Snapshot
	// ReapedCPU is the CPU time of members that ended and were reaped from outside the tree.
	ReapedCPU time.Duration
	// Lines changes with each new complete line of output, and Bytes counts all output.
	Lines, Bytes int64
	// Growth changes when the text grows, but not when it is redrawn.
	Growth int64
	// Silent is how long ago the last byte of output came.
	Silent time.Duration
	// Recent is the latest complete output, and Pending the unfinished line after it.
	Recent, Pending string
}

// History is the recent past of one tree. The zero value is ready for use.
type History struct {
	// Stdin is the identity, as in inspect.File.Path, of the stdin that the command was given.
	Stdin string
	// Command is the pid of the command itself.
	Command int
	// Proxies are those that the command's environment names.
	Proxies []Proxy
	// Hog is set once the tree has passed its memory limit.
	Hog *Hog

	samples []Sample
	// lastActive is when the latest sign of work of any kind was seen.
	lastActive time.Duration
	// lastWoken is when a thread of the program's was last seen to have run at all.
	lastWoken time.Duration
	// uncounted is the latest traffic that may have taken place where the system counts none.
	uncounted  uncountedTraffic
	movedFiles bool
	connect    connectPhase
	flows      map[uint64]flow
	past       past
	// stacks is set only while a finding is made.
	stacks Stacks
}

const maxSamples = 6

// Add takes the next sample.
func (h *History) Add(s Sample) {
	if len(h.samples) == maxSamples {
		h.thin(s.At)
	}
	h.samples = append(h.samples, s)
	previous, now := h.before(0), h.last()
	traffic, housekeeping := h.updateFlows(previous, now)
	change := activity{lines: now.Lines != previous.Lines, cpu: h.cpuShare(), network: traffic}
	h.movedFiles = fileTraffic(previous, now, housekeeping)
	h.remember(previous, now)
	if now.Growth != previous.Growth || change.cpu >= someWork || change.network || h.movedFiles || now.Opaque() != "" {
		h.lastActive = s.At
	}
	if anyWoke(previous, now) {
		h.lastWoken = s.At
	}
	unseen := uncountedChannels(previous, now)
	if unseen != 0 {
		h.uncounted.at, h.uncounted.channels = s.At, unseen
	}
	if unseen&inspect.ThroughNetwork != 0 && !change.network {
		change.network, h.uncounted.networkAt = true, s.At
		h.uncounted.besideConnect = h.uncounted.besideConnect || len(attemptsIn(now)) > 0
	}
	h.connect.update(previous, now, change)
}

// AddConnections takes from an extra sample only the connections, which may be too brief to be in a routine one.
func (h *History) AddConnections(s Sample) {
	s.sockets(func(_ *inspect.Process, file *inspect.File) {
		_, known := h.flows[file.Socket.ID]
		if !known && file.Socket.Protocol == inspect.TCP && file.Socket.State == inspect.Connected {
			h.lastActive = s.At
		}
	})
}

// Clone returns a history that later samples leave as it is.
func (h *History) Clone() *History {
	clone := *h
	clone.samples = slices.Clone(h.samples)
	return &clone
}

// WithLatest returns a history whose last sample is replaced by a fuller view of the same moment.
func (h *History) WithLatest(snapshot inspect.Snapshot) *History {
	clone := h.Clone()
	clone.last().Snapshot = snapshot
	return clone
}

// activity is what happened between two samples.
type activity struct {
	lines, network bool
	cpu            float64
}

// thin drops the sample whose loss matters least, so that the kept ones spread out with age.
func (h *History) thin(now time.Duration) {
	const reach = 3 * time.Second
	drop, least := 0, 0.0
	for i := 1; i < len(h.samples)-1 && now-h.samples[1].At < reach; i++ {
		hole := float64(h.samples[i+1].At-h.samples[i-1].At) / float64(now-h.samples[i+1].At+1)
		if drop == 0 || hole < least {
			drop, least = i, hole
		}
	}
	h.samples = slices.Delete(h.samples, drop, drop+1)
}

func (h *History) last() *Sample { return &h.samples[len(h.samples)-1] }

// before returns the latest earlier sample that is at least age old, or else the empty start.
func (h *History) before(age time.Duration) *Sample {
	for i := len(h.samples) - 2; i >= 0; i-- {
		if h.last().At-h.samples[i].At >= age {
			return &h.samples[i]
		}
	}
	return &Sample{}
}

// Latest returns what the last sample saw. There must be one.
func (h *History) Latest() inspect.Snapshot { return h.last().Snapshot }

// HasSampleBetween reports whether a sample was taken in the given span.
func (h *History) HasSampleBetween(from, to time.Duration) bool {
	return slices.ContainsFunc(h.samples, func(s Sample) bool { return s.At >= from && s.At <= to })
}

// LastActive is when the tree last showed growing text, real CPU work, or file or network traffic.
// A tree that cannot be seen in full counts as active, and so does one that may have moved data unseen.
func (h *History) LastActive() time.Duration { return max(h.lastActive, h.uncounted.at) }

// LastWoken is when a sample last showed that a thread had run, however briefly.
func (h *History) LastWoken() time.Duration { return h.lastWoken }

// AtRest reports whether there is a sample, and no thread was running in the last.
func (h *History) AtRest() bool { return len(h.samples) > 0 && !anyRunning(h.last()) }

// Opaque says why part of the tree's sockets and files cannot be seen, or returns "".
func (s *Sample) Opaque() string {
	if s.Blind != "" {
		return s.Blind
	}
	for i := range s.Processes {
		if p := &s.Processes[i]; p.FilesHidden {
			return "the system hides what " + p.Name + " is doing, as it does for setuid programs"
		}
	}
	return ""
}

// pairs calls visit for each process of now, with its earlier reading or nil.
func pairs(earlier, now *Sample, visit func(before, p *inspect.Process)) {
	byPID := make(map[int]*inspect.Process, len(earlier.Processes))
	for i := range earlier.Processes {
		byPID[earlier.Processes[i].PID] = &earlier.Processes[i]
	}
	for i := range now.Processes {
		p := &now.Processes[i]
		before := byPID[p.PID]
		if before != nil && !before.Same(p) {
			before = nil
		}
		visit(before, p)
	}
}

func threadByID(p *inspect.Process, id int) *inspect.Thread {
	if p != nil {
		for i := range p.Threads {
			if p.Threads[i].ID == id {
				return &p.Threads[i]
			}
		}
	}
	return nil
}

// sockets calls visit for each socket of the sample, with the process that holds it.
func (s *Sample) sockets(visit func(p *inspect.Process, file *inspect.File)) {
	for i := range s.Processes {
		p := &s.Processes[i]
		for j := range p.Files {
			if p.Files[j].Socket != nil {
				visit(p, &p.Files[j])
			}
		}
	}
}

// Ports returns the TCP ports on which the tree listens, sorted. It is never nil.
func Ports(snapshot inspect.Snapshot) []int {
	ports := []int{}
	for i := range snapshot.Processes {
		ports = append(ports, snapshot.Processes[i].ListeningPorts()...)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Ports returns the listening ports as of the last sample.
func (h *History) Ports() []int {
	if len(h.samples) == 0 {
		return []int{}
	}
	return Ports(h.last().Snapshot)
}
