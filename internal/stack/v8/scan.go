package v8

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/timebox/timebox/internal/stack/remote"
)

// Limits of a scan.
const maxHeap, maxTasks = 2 << 30, 8192

var errTooManyTasks = errors.New("more than 8,192 async functions are waiting")

// Scan is the addresses of what looked like tasks.
type Scan []uint64

// Scan searches the whole heap, of all isolates, for tasks. Nothing leads to a task from the one that awaits it, and
// nothing at all to one whose promise has been dropped. It fails rather than give a part.
func (e *Engine) Scan(ctx context.Context) (Scan, error) {
	pages, err := e.pages(ctx)
	if err != nil {
		return nil, err
	}
	var found Scan
	buffer := make([]byte, pageSize)
	for _, page := range pages {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// A page may be short, or have been released since.
		size, _ := e.target.ReadAt(buffer, int64(page))
		if found = appendTasks(found, buffer[:size], page); len(found) > maxTasks {
			return nil, errTooManyTasks
		}
	}
	return found, nil
}

// Tasks returns those that are tasks indeed, and still wait.
func (s Scan) Tasks(h *Heap) (tasks []Task) {
	for _, address := range s {
		if t := (Value{h, address + 1}).task(); t.Exists() {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// pages lists the pages that hold ordinary objects.
func (e *Engine) pages(ctx context.Context) (pages []uint64, err error) {
	const headerSize, metadataAt = 160, 8
	header := make([]byte, headerSize)
	describes := func(at, page uint64) bool {
		size, _ := e.target.ReadAt(header, int64(at))
		return hasArea(header[:size], page)
	}
	for _, m := range e.target.Mappings() {
		if !m.Writable || m.Executable || !isAnonymous(&m) {
			continue
		}
		for page := (m.Start + pageSize - 1) &^ (pageSize - 1); page < m.End; page += pageSize {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			found := describes(page, page)
			// Newer versions keep the description of a page elsewhere.
			metadata := binary.LittleEndian.Uint64(header[metadataAt:])
			if !found && e.IsData(metadata) && ctx.Err() == nil {
				found = describes(metadata, page)
			}
			if found {
				pages = append(pages, page)
			}
		}
	}
	if len(pages) > maxHeap/pageSize {
		return nil, remote.ErrTooLarge
	}
	return pages, nil
}

// hasArea reports whether a description has the end of an area that fills the page. That of a large object goes beyond.
func hasArea(description []byte, page uint64) bool {
	for ; len(description) >= remote.WordSize; description = description[remote.WordSize:] {
		if end := binary.LittleEndian.Uint64(description); end > page+pageSize/4 && end <= page+pageSize {
			return true
		}
	}
	return false
}

// appendTasks goes by the shape alone: no properties and no elements, which are the same empty array, then a function,
// and the three small integers of a generator that is suspended.
func appendTasks(found Scan, content []byte, page uint64) Scan {
	const size = taskResultAt + remote.WordSize
	for at := 0; at+size <= len(content); at += remote.WordSize {
		state := (*[size]byte)(content[at:])
		word := func(offset int) uint64 { return binary.LittleEndian.Uint64(state[offset:]) }
		if word(propertiesAt) != word(elementsAt) || !isPointer(word(elementsAt)) {
			continue
		}
		suspended := isSmall(word(taskContinuationAt)) && int64(word(taskContinuationAt)) >= 0
		hasOffset := isSmall(word(taskOffsetAt)) && word(taskOffsetAt) != 0
		hasMode := word(taskResumeModeAt)&^(3<<32) == 0
		if suspended && hasOffset && hasMode && isPointer(word(classAt)) && isPointer(word(taskFunctionAt)) &&
			isPointer(word(taskFunctionAt+remote.WordSize)) &&
			isPointer(word(taskResultAt-remote.WordSize)) && isPointer(word(taskResultAt)) {
			found = append(found, page+uint64(at))
		}
	}
	return found
}
