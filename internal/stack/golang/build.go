package golang

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/stack/remote"
	"github.com/timebox/timebox/internal/sys/arch"
)

const timeboxPackage = "github.com/timebox/timebox"

// build is what the executable's file says.
type build struct {
	version
	arch        *arch.Arch
	mainPackage string
	// moduleArea is the stretch of memory that holds the runtime's moduledata.
	moduleArea span
}

type span struct{ start, end uint64 }

func (s span) holds(address uint64) bool { return s.start <= address && address < s.end }

func readBuild(ctx context.Context, target stack.Target) (build, error) {
	path := target.Executable()
	image, err := target.Open(path)
	if err != nil {
		return build{}, stack.ErrOtherRuntime
	}
	defer image.Close()
	file, err := remote.ReadELF(ctx, image)
	if err != nil || file.Section(".go.buildinfo") == nil {
		return build{}, stack.ErrOtherRuntime
	}
	release, mainPackage := readBuildInfo(remote.NewCache(ctx, image).At(file.Section(".go.buildinfo").Offset))
	var minor int
	_, err = fmt.Sscanf(release, "go1.%d", &minor)
	row := slices.IndexFunc(versions[:], func(v version) bool { return v.minor == minor })
	if err != nil || row < 0 {
		return build{mainPackage: mainPackage}, fmt.Errorf("the version %.40q of Go %w", release, stack.ErrUnknownBuild)
	}
	area, err := moduleArea(file, target, path)
	return build{version: versions[row], arch: file.Arch, mainPackage: mainPackage, moduleArea: area}, err
}

// isTool knows timebox, the go command, the compiler, vet and the like. No module may have a path in cmd.
func (b build) isTool() bool {
	return b.mainPackage == timeboxPackage || strings.HasPrefix(b.mainPackage, "cmd/")
}

// readBuildInfo reads only the start of what debug/buildinfo would, without its parsers for five other formats.
func readBuildInfo(c remote.Cursor) (release, mainPackage string) {
	const headerSize, sentinelSize, enough = 32, 16, 256
	c.Skip(headerSize)
	release = string(c.Bytes(int(min(c.Varint(), enough))))
	size := min(c.Varint(), enough)
	if size <= sentinelSize {
		return release, ""
	}
	c.Skip(sentinelSize)
	firstLine, _, _ := strings.Cut(string(c.Bytes(int(size-sentinelSize))), "\n")
	return release, strings.TrimPrefix(firstLine, "path\t")
}

func moduleArea(file *remote.ELF, target stack.Target, path string) (span, error) {
	section := file.Section(".go.module")
	if section == nil {
		section = file.Section(".noptrdata")
	}
	for _, mapping := range target.Mappings() {
		if section == nil || mapping.Path != path || !mapping.Executable {
			continue
		}
		bias, ok := file.Bias(&mapping)
		if ok {
			return span{bias + section.Addr, bias + section.Addr + section.Size}, nil
		}
	}
	return span{}, errors.New("the Go program's data is not mapped")
}
