//go:build !standin

package inspect

import (
	"slices"
	"strings"
)

// readTraffic fills in IO. It needs the files, sockets and threads.
func readTraffic(processes []Process) {
	received := make(map[string]uint64)
	for i := range processes {
		p := &processes[i]
		showsOffsets := readOffsets(p)
		counters := readFile(procDir(p.PID) + "io")
		if counters == "" && (offered().traffic || p.FilesHidden) {
			continue
		}
		p.IO = parseIO(counters)
		p.IO.Uncounted, p.IO.RunsUnseen = offered().uncounted(p, showsOffsets), !offered().wakeups
		if p.IO.Uncounted&ThroughNetwork == 0 {
			continue
		}
		namespace := readLink(procDir(p.PID) + "ns/net")
		if received[namespace] == 0 {
			received[namespace] = receivedBytes(readFile(procDir(p.PID) + "net/dev"))
		}
		p.IO.NetworkBytes = received[namespace]
	}
}

func parseIO(counters string) *IO {
	return &IO{
		// Older versions of gVisor drop the first letter.
		ReadBytes:  valueOf(counters, "rchar") + valueOf(counters, "char"),
		WriteBytes: valueOf(counters, "wchar"), WriteCalls: valueOf(counters, "syscw"),
		Storage: valueOf(counters, "read_bytes") + valueOf(counters, "write_bytes"),
	}
}

// readOffsets covers the highest descriptors, which are the files opened last. It reports false if the
// system describes one without its position.
func readOffsets(p *Process) (shown bool) {
	budget := 32
	for i := len(p.Files) - 1; i >= 0 && budget > 0; i-- {
		if file := &p.Files[i]; file.Kind == FileRegular {
			info := fdInfo(p.PID, file.FD)
			if info != "" && lineOf(info, "pos") == "" {
				return false
			}
			file.Offset = int64(valueOf(info, "pos"))
			budget--
		}
	}
	return true
}

// uncounted names the ways in which the process could move data unseen.
func (o offer) uncounted(p *Process, showsOffsets bool) (channels Channels) {
	if !o.ancestry || !o.traffic {
		channels |= ThroughChildren
	}
	if !o.traffic {
		channels |= ThroughFiles
	}
	if !showsOffsets {
		channels |= ByReading
	}
	// No system counts bytes on UDP and Unix sockets, but the wake-ups of a thread that is seen to wait there stand in.
	showsWaits := o.wakeups && !slices.ContainsFunc(p.Threads, func(t Thread) bool { return t.Call == CallHidden })
	for _, file := range p.Files {
		const dns, lastStandardFile = 53, 2
		switch s := file.Socket; {
		case s == nil || s.Counted:
		case s.State == PeerUnknown && file.FD > lastStandardFile, s.Peer != "" && !showsWaits:
			channels |= ThroughPipes
		case s.State != Connected:
		case s.Protocol == TCP, s.Protocol == UDP && s.Remote.Port() != dns && !showsWaits:
			channels |= ThroughNetwork
		}
	}
	return channels
}

// receivedBytes sums a table such as /proc/net/dev. An upload shows there too, by its acknowledgements.
func receivedBytes(table string) (total uint64) {
	for line := range strings.Lines(table) {
		_, counts, _ := strings.Cut(line, ":")
		if fields := strings.Fields(counts); len(fields) > 0 {
			total += number(fields[0])
		}
	}
	return total
}
