package peek

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// ELF parses the headers of a file for amd64, the one architecture whose stacks can be read.
func ELF(file io.ReaderAt) (parsed *elf.File, err error) {
	defer Recover(&err)
	var header elf.Header64
	err = decodeAt(file, 0, &header)
	if err != nil {
		return nil, err
	}
	if elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(header.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB ||
		elf.Machine(header.Machine) != elf.EM_X86_64 {
		return nil, errors.New("not an ELF file for amd64")
	}
	// debug/elf loads the headers and the sections' names whole, however large they claim to be.
	var names elf.Section64
	err = decodeAt(file, header.Shoff+uint64(header.Shstrndx)*uint64(header.Shentsize), &names)
	if err != nil {
		return nil, err
	}
	const mostHeaders, largestHeader, mostNameBytes = 512, 64, 16 << 10
	if header.Shnum == 0 || max(header.Shnum, header.Phnum) > mostHeaders || max(header.Shentsize, header.Phentsize) > largestHeader ||
		names.Size > mostNameBytes || elf.SectionFlag(names.Flags)&elf.SHF_COMPRESSED != 0 {
		return nil, errors.New("the ELF headers are missing or too large")
	}
	return elf.NewFile(file)
}

func decodeAt[T elf.Header64 | elf.Section64](file io.ReaderAt, offset uint64, into *T) error {
	return binary.Read(io.NewSectionReader(file, int64(offset), int64(binary.Size(into))), binary.LittleEndian, into)
}

// Recover turns a panic into an error when deferred. The packages below debug may panic on bad input.
func Recover(err *error) {
	cause := recover()
	if cause != nil {
		*err = fmt.Errorf("malformed program: %v", cause)
	}
}
