package java

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/inspect"
)

// counters is what a JVM publishes of itself in its hsperfdata file. They are all zero without one.
type counters struct {
	// file is the path of that file below the temporary folder.
	file string
	// attachable takes in the flags from every source, JAVA_TOOL_OPTIONS and argument files included.
	attachable, started bool
	command             string
}

const countersFolder = "/hsperfdata_"

func readCounters(ctx context.Context, target stack.Target, status inspect.Status) counters {
	file := countersFile(target, status)
	image, err := target.Open(file)
	if file == "" || err != nil {
		return counters{}
	}
	defer image.Close()
	found := parseCounters(remote.NewSnapshot(ctx, image))
	found.file = file[strings.LastIndex(file, countersFolder):]
	return found
}

// countersFile goes by the file's age where mappings are hidden, since a JVM that crashed may have had the same pid.
func countersFile(target stack.Target, status inspect.Status) string {
	name := "/" + strconv.Itoa(status.InnerPID)
	for _, mapping := range target.Mappings() {
		if strings.Contains(mapping.Path, countersFolder) && strings.HasSuffix(mapping.Path, name) {
			return mapping.Path
		}
	}
	if target.Mappings() != nil {
		return ""
	}
	files, _ := filepath.Glob(status.Temporary + countersFolder + "*" + name)
	for _, file := range files {
		if info, err := os.Lstat(file); err == nil && !info.ModTime().Before(status.Started) {
			return file
		}
	}
	return ""
}

// parseCounters follows PerfDataPrologue and PerfDataEntry in HotSpot's perfMemory.hpp.
func parseCounters(m *remote.Memory) counters {
	const (
		magic                 = "\xca\xfe\xc0\xc0\x01\x02" // Then little-endian, version 2.
		firstEntryAt, countAt = 24, 28
		nameAt, dataAt        = 4, 16
		maxEntries, maxText   = 4096, 1024
	)
	m.Expect(string(m.Bytes(0, len(magic))) == magic)
	var found counters
	entry := uint64(m.U32(firstEntryAt))
	for range min(m.U32(countAt), maxEntries) {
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
