// Package launcher carries the caller's environment through the npm launcher.
//
// That is a sh script, and sh changes the environment: dash drops every name that it cannot use, and each
// shell sets some variables of its own. So the launcher runs the binary twice. The first run reads the environment
// that the shell was started with, and packs it into variables that any shell passes on. The second unpacks them.
package launcher

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/timebox/timebox/exitcodes"
)

const (
	packFlag = "--pack-launcher-environment"
	// partSize is below the 128 KiB that Linux allows one variable.
	partSize = 64 << 10
)

func partName(index int) string { return "TIMEBOX_LAUNCHER_" + strconv.Itoa(index) }

// Serve does the binary's share for the npm launcher, and nothing in any other call.
// It does not return from the first run.
func Serve() {
	var err error
	if len(os.Args) == 2 && os.Args[1] == packFlag {
		if err = packEnvironment(); err == nil {
			os.Exit(0)
		}
	} else if _, packed := os.LookupEnv(partName(0)); packed {
		err = unpackEnvironment()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "timebox: cannot carry the environment through the npm launcher:", err)
		os.Exit(exitcodes.Failure)
	}
}

// packEnvironment reads an environment on stdin, as /proc has it, and prints shell text that exports it in parts.
// The last part is empty. A variable that the shell passes on intact is packed as its name alone, so that a large
// environment still fits in an exec.
func packEnvironment() error {
	original, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var entries []byte
	for entry := range strings.SplitSeq(string(original), "\x00") {
		name, value, isVariable := strings.Cut(entry, "=")
		if !isVariable || name == "" {
			continue
		}
		// bash sets these two anew for each program that it starts.
		if passed, isSet := os.LookupEnv(name); isSet && passed == value && name != "_" && name != "SHLVL" {
			entry = name
		}
		entries = append(append(entries, entry...), 0)
	}
	var script bytes.Buffer
	parts := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, entries), partSize))
	for index, part := range append(parts, nil) {
		fmt.Fprintf(&script, "export %s=%s\n", partName(index), part)
	}
	_, err = script.WriteTo(os.Stdout)
	return err
}

// unpackEnvironment replaces this process's environment with the packed one.
func unpackEnvironment() error {
	var packed []byte
	for index := 0; os.Getenv(partName(index)) != ""; index++ {
		packed = append(packed, os.Getenv(partName(index))...)
	}
	entries, err := base64.StdEncoding.AppendDecode(nil, packed)
	if err != nil {
		return fmt.Errorf("%s: %w", partName(0), err)
	}
	var variables [][2]string
	for entry := range strings.FieldsFuncSeq(string(entries), func(r rune) bool { return r == 0 }) {
		name, value, hasValue := strings.Cut(entry, "=")
		if !hasValue {
			value = os.Getenv(name)
		}
		variables = append(variables, [2]string{name, value})
	}
	os.Clearenv()
	for _, variable := range variables {
		if _, isRepeated := os.LookupEnv(variable[0]); isRepeated {
			continue // The first counts, as for getenv.
		}
		if err := os.Setenv(variable[0], variable[1]); err != nil {
			return err
		}
	}
	return nil
}
