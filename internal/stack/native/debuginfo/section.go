package debuginfo

import (
	"bytes"
	"compress/zlib"
	"io"

	"github.com/timebox/timebox/internal/stack/remote"
)

const (
	// maxInflated bounds what is held of a file's compressed sections, which can be read only from their start.
	maxInflated = 16 << 20
	chunkSize   = 64 << 10
)

type section struct {
	*remote.Memory
	source io.ReaderAt
	size   uint64
}

func findSection(file *remote.ELF, name string) *remote.Section {
	found := file.Section(".debug_" + name)
	if found == nil || found.Empty {
		return nil
	}
	return found
}

// openSection gives an empty section for nil.
func (r *reader) openSection(header *remote.Section, image io.ReaderAt) *section {
	s := &section{source: bytes.NewReader(nil)}
	switch {
	case header == nil:
	case header.Compressed:
		s.source, s.size = r.openCompressed(header, image)
	default:
		s.source, s.size = io.NewSectionReader(image, int64(header.Offset), int64(header.Size)), header.Size
	}
	s.Memory = remote.NewCache(r.ctx, s.source)
	return s
}

// openCompressed knows zlib, and gives an empty section for anything else.
func (r *reader) openCompressed(header *remote.Section, image io.ReaderAt) (source io.ReaderAt, size uint64) {
	const withZlib, sizeAt, headerSize = 1, 8, 24
	pages := remote.NewCache(r.ctx, image)
	stream, err := zlib.NewReader(io.NewSectionReader(image,
		int64(header.Offset+headerSize), int64(header.Size-headerSize)))
	if err != nil || pages.U32(header.Offset) != withZlib {
		return bytes.NewReader(nil), 0
	}
	return &inflater{reader: r, stream: stream}, pages.Word(header.Offset + sizeAt)
}

// inflater decompresses a section as far as it is read. The user's units come first, since the linker keeps their
// order.
type inflater struct {
	reader *reader
	stream io.Reader
	chunks [][]byte
	ended  bool
}

func (f *inflater) ReadAt(into []byte, offset int64) (int, error) {
	done := 0
	for done < len(into) {
		at := offset + int64(done)
		chunk := f.chunk(at / chunkSize)
		if int(at%chunkSize) >= len(chunk) {
			return done, io.EOF
		}
		done += copy(into[done:], chunk[at%chunkSize:])
	}
	return done, nil
}

func (f *inflater) chunk(index int64) []byte {
	if index >= maxInflated/chunkSize {
		f.reader.err = errTooLarge
		return nil
	}
	for int64(len(f.chunks)) <= index {
		if f.ended || f.reader.ctx.Err() != nil {
			return nil
		}
		if f.reader.inflated >= maxInflated {
			f.reader.err = errTooLarge
			return nil
		}
		chunk := make([]byte, chunkSize)
		n, err := io.ReadFull(f.stream, chunk)
		f.chunks, f.ended = append(f.chunks, chunk[:n]), err != nil
		f.reader.inflated += n
	}
	return f.chunks[index]
}
