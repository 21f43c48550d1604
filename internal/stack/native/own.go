package native

import (
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
	"github.com/timebox/timebox/internal/text"
)

func (p *program) isOwn(file string) bool {
	return file != "" && !isDependency(file) && p.files.Exists(p.target, file)
}

func isDependency(file string) bool {
	return stack.Installed(file) ||
		stack.HasPrefix(file, "/usr/include/", "/usr/local/include/", "/rustc/", "/rust/deps/", "/nix/store/") ||
		text.ContainsAny(file, "/include/c++/", "/lib/gcc/", "/lib/clang/",
			"/sysroot/usr/", "/lib/rustlib/", "/registry/src/", "/git/checkouts/",
			"/vendor/", "/third_party/", "/_deps/", "/vcpkg_installed/",
			"/.conan", "/googletest/", "/include/gtest/") ||
		slices.Contains([]string{"catch.hpp", "catch_amalgamated.cpp", "doctest.h"}, path.Base(file))
}

func isHeader(file string) bool {
	return slices.Contains([]string{
		"", ".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tcc", ".tpp",
	}, path.Ext(file))
}

// disownForeignHeaders takes a header for a library's if it lies in the project of none of the user's source files.
func (p *program) disownForeignHeaders() {
	var headers []*stack.Frame
	projects := map[string]string{}
	for _, s := range p.sites {
		for i, frame := range s.frames {
			switch {
			case frame.Own && isHeader(frame.File):
				headers = append(headers, &s.frames[i])
			case frame.Own:
				projects[path.Dir(frame.File)] = ""
			}
		}
	}
	if len(headers) == 0 || len(projects) == 0 {
		return
	}
	for folder := range projects {
		projects[folder] = p.projectOf(folder)
	}
	for _, header := range headers {
		header.Own = false
		for _, project := range projects {
			header.Own = header.Own || strings.HasPrefix(header.File, project+"/")
		}
	}
}

// projectOf returns the outermost folder above some sources that has a build file, or in which the program lies or
// runs. It looks no further than the top of a repository.
func (p *program) projectOf(sources string) string {
	project := sources
	for folder := sources; folder != path.Dir(folder); folder = path.Dir(folder) {
		has := func(name string) bool { return p.files.Exists(p.target, path.Join(folder, name)) }
		if has(".git/HEAD") || has(".git") {
			return folder
		}
		if folder == p.target.Dir() || folder == path.Dir(p.target.Executable()) ||
			slices.ContainsFunc([]string{
				"CMakeLists.txt", "Makefile", "meson.build", "MODULE.bazel", "Cargo.toml",
			}, has) {
			project = folder
		}
	}
	return project
}
