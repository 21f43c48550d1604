package inspect

import "io"

// Mapping is one stretch of a process's address space.
type Mapping struct {
	Start, End uint64
	// Offset is the place of Start in the file.
	Offset                       uint64
	Writable, Executable, Shared bool
	// Path is "" for anonymous memory, or a name in brackets such as "[stack]".
	Path string
}

// Image is an open file of another process, such as its program or a library.
type Image interface {
	io.ReaderAt
	io.Closer
	Size() int64
}
