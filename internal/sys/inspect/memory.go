package inspect

import (
	"errors"
	"io"
	"os"
	"syscall"
)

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

func openImage(path string) (Image, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, errors.New("not a regular file")
	}
	return image{io.NewSectionReader(file, 0, info.Size()), file}, nil
}

type image struct {
	*io.SectionReader
	io.Closer
}
