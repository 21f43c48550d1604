package native

import (
	"io"
	"strings"

	"github.com/timebox/timebox/internal/stack/remote"
)

// vdso is the name of the mapping that has the kernel's own library.
const vdso = "[vdso]"

// object is the executable or a library.
type object struct {
	path  string
	image io.ReaderAt
	pages *remote.Memory
	file  *remote.ELF
	// bias turns an address in the file into one in memory.
	bias uint64
	// index lists the frame descriptions of a file that has no table of them.
	index []indexEntry
}

// object gives nil for a file that cannot be read.
func (p *program) object(path string) *object {
	const maxObjects = 24
	o, known := p.objects[path]
	if known || len(p.objects) == maxObjects {
		return o
	}
	p.objects[path] = nil
	image := p.openImage(path)
	if image == nil {
		return nil
	}
	o = &object{path: path, image: image, pages: remote.NewCache(p.ctx, image)}
	var err error
	o.file, err = remote.ReadELF(p.ctx, image)
	if err != nil {
		o.close()
		return nil
	}
	p.objects[path] = o
	return o
}

func (p *program) openImage(path string) io.ReaderAt {
	if strings.HasPrefix(path, "/") {
		image, err := p.target.Open(path)
		if err != nil {
			return nil
		}
		return image
	}
	for _, mapping := range p.target.Mappings() {
		if path == vdso && mapping.Path == path {
			return io.NewSectionReader(p.target, int64(mapping.Start), int64(mapping.End-mapping.Start))
		}
	}
	return nil
}

// objectAt gives the object whose code holds an address, or nil.
func (p *program) objectAt(address uint64) *object {
	mapping := remote.MappingAt(p.target.Mappings(), address)
	if mapping == nil || !mapping.Executable {
		return nil
	}
	o := p.object(mapping.Path)
	if o == nil {
		return nil
	}
	bias, ok := o.file.Bias(mapping)
	// A second copy of a library is not followed.
	if !ok || o.bias != 0 && o.bias != bias {
		return nil
	}
	o.bias = bias
	return o
}

func (o *object) close() {
	closer, ok := o.image.(io.Closer)
	if ok {
		_ = closer.Close()
	}
}

func (p *program) closeObjects() {
	for _, o := range p.objects {
		if o != nil {
			o.close()
		}
	}
}
