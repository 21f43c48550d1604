package java

import (
	"context"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
)

// counters is what a JVM publishes of itself in its hsperfdata file. They are all zero without one.
type counters struct {
	// file is the path of that file below the temporary folder.
	file string
	// attachable takes in the flags from every source, JAVA_TOOL_OPTIONS and argument files included.
	attachable, started bool
	command             string
}

func readCounters(ctx context.Context, target stack.Target, innerPID int) counters {
	for _, mapping := range target.Mappings() {
		folder := strings.LastIndex(mapping.Path, "/hsperfdata_")
		if folder >= 0 && strings.HasSuffix(mapping.Path, "/"+strconv.Itoa(innerPID)) {
			found := parseCounters(remote.NewSnapshot(ctx, target), mapping.Start)
			found.file = mapping.Path[folder:]
			return found
		}
	}
	return counters{}
}

// parseCounters follows PerfDataPrologue and PerfDataEntry in HotSpot's perfMemory.hpp.
func parseCounters(m *remote.Memory, start uint64) counters {
	const (
		magic                 = "\xca\xfe\xc0\xc0\x01\x02" // Then little-endian, version 2.
		firstEntryAt, countAt = 24, 28
		nameAt, dataAt        = 4, 16
		maxEntries, maxText   = 4096, 1024
	)
	m.Expect(m.CString(start, len(magic)) == magic)
	var found counters
	entry := start + uint64(m.U32(start+firstEntryAt))
	for range min(m.U32(start+countAt), maxEntries) {
		data := entry + uint64(m.U32(entry+dataAt))
		switch m.CString(entry+uint64(m.U32(entry+nameAt)), maxText) {
		case "sun.rt.jvmCapabilities":
			found.attachable = m.Byte(data) == '1'
		case "sun.rt.createVmEndTime":
			found.started = m.Word(data) != 0
		case "sun.rt.javaCommand":
			found.command = m.CString(data, maxText)
		}
		entry += uint64(m.U32(entry))
	}
	if m.Err() != nil {
		return counters{}
	}
	return found
}
