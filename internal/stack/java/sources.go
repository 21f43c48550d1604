package java

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/timebox/timebox/internal/stack"
)

// These bound the search for source files.
const (
	maxListings, maxListed = 128, 256
	maxLookups             = 1024
	maxModuleDepth         = 2
)

// sources finds the files of the user's classes below the process's folder.
type sources struct {
	ctx    context.Context
	target stack.Target
	// root is where the process's root folder can be reached.
	root string
	// launched is the file of `java X.java`, which need not lie where its package says.
	launched string
	roots    []string
	located  map[string]string
	// anyFound means that the project's sources are here, so that a class without one is a dependency.
	anyFound          bool
	listings, lookups int
}

func newSources(ctx context.Context, target stack.Target, root, command string) *sources {
	s := &sources{ctx: ctx, target: target, root: root, located: make(map[string]string)}
	words := strings.Fields(command)
	if len(words) > 1 && strings.Contains(words[0], "com.sun.tools.javac.launcher.") {
		s.launched = words[1]
		if !path.IsAbs(s.launched) {
			s.launched = path.Join(target.Dir(), s.launched)
		}
	}
	return s
}

// isFramework knows the test runners, build tools and languages that are on most stacks.
func isFramework(method string) bool {
	return stack.HasPrefix(method, "org.junit.", "junit.", "org.testng.", "org.spockframework.", "org.mockito.",
		"org.awaitility.", "org.apache.maven.", "org.codehaus.", "org.gradle.", "worker.org.gradle.",
		"org.springframework.", "org.eclipse.jetty.", "org.apache.catalina.", "org.apache.tomcat.", "io.netty.",
		"com.google.common.", "kotlin.", "kotlinx.", "scala.", "groovy.", "clojure.")
}

// locate is the absolute path of a call's file, or "" unless there is exactly one.
func (s *sources) locate(c call) string {
	relative := c.sourcePath()
	if c.inJDK || isFramework(c.method) || relative == "" {
		return ""
	}
	file, known := s.located[relative]
	if !known {
		file = s.search(relative)
		s.located[relative] = file
	}
	return file
}

func (s *sources) search(relative string) string {
	if path.Base(s.launched) == path.Base(relative) && stack.Exists(s.target, s.launched) {
		s.anyFound = true
		return s.launched
	}
	if s.roots == nil {
		s.findRoots()
	}
	s.lookups += len(s.roots)
	if s.lookups > maxLookups || s.ctx.Err() != nil {
		return ""
	}
	var found []string
	for _, root := range s.roots {
		file := path.Join(root, relative)
		if stack.Exists(s.target, file) {
			found = append(found, file)
		}
	}
	if len(found) != 1 {
		return ""
	}
	s.anyFound = true
	return found[0]
}

// findRoots knows the layout of Maven and Gradle, src/SET/LANGUAGE in each module, and plainer ones.
func (s *sources) findRoots() {
	dir := s.target.Dir()
	s.roots = []string{dir, path.Join(dir, "src"), path.Join(dir, "test")}
	modules := []string{dir}
	for range maxModuleDepth + 1 {
		var next []string
		for _, module := range modules {
			for _, folder := range s.folders(module) {
				if path.Base(folder) != "src" {
					next = append(next, folder)
					continue
				}
				for _, set := range s.folders(folder) {
					s.roots = append(s.roots, slices.DeleteFunc(s.folders(set), isNoLanguage)...)
				}
			}
		}
		modules = next
	}
}

func isNoLanguage(folder string) bool {
	return !slices.Contains([]string{"java", "kotlin", "scala", "groovy"}, path.Base(folder))
}

// folders lists those in a folder that may hold sources.
func (s *sources) folders(dir string) []string {
	s.listings++
	if s.listings > maxListings || s.ctx.Err() != nil {
		return nil
	}
	listing, err := os.Open(s.root + dir + "/")
	if err != nil {
		return nil
	}
	defer listing.Close()
	entries, _ := listing.ReadDir(maxListed)
	var folders []string
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() && name[0] != '.' &&
			!slices.Contains([]string{"target", "build", "out", "node_modules"}, name) {
			folders = append(folders, path.Join(dir, name))
		}
	}
	return folders
}

// frame describes a call. It is right only once every call has been through locate.
func (s *sources) frame(c call) stack.Frame {
	file := s.locate(c)
	if file != "" {
		return stack.Frame{Function: c.method, File: file, Line: c.line, Own: true}
	}
	own := !s.anyFound && !c.inJDK && !isFramework(c.method) && c.file != ""
	return stack.Frame{Function: c.method, File: c.sourcePath(), Line: c.line, Own: own}
}
