//go:build !standin

package inspect

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Available reports whether processes can be seen. A /proc that was mounted for another pid
// namespace counts as missing, since its pids are not ours.
func Available() bool { return available() }

var available = sync.OnceValue(func() bool { return readLink("/proc/self") == strconv.Itoa(os.Getpid()) })

func procDir(pid int) string { return "/proc/" + strconv.Itoa(pid) + "/" }

// readFile returns "" for what cannot be read. It makes fewer system calls than os.ReadFile.
func readFile(path string) string {
	content, _ := tryFile(path)
	return content
}

func tryFile(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var buffer [4096]byte
	var content strings.Builder
	for {
		n, err := unix.Read(fd, buffer[:])
		if err != nil || n == 0 {
			return content.String(), err
		}
		content.Write(buffer[:n])
	}
}

func readLink(path string) string {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlink(path, buffer[:])
	if err != nil {
		return ""
	}
	return string(buffer[:n])
}

// numbersIn lists the entries of a directory that are numbers.
func numbersIn(dir string) (numbers []int, ok bool) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer unix.Close(fd)
	var buffer [8192]byte
	for {
		n, err := unix.ReadDirent(fd, buffer[:])
		if err != nil || n == 0 {
			return numbers, err == nil
		}
		_, _, names := unix.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			if number, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
}

// number reads a decimal, or with "0x" a hexadecimal, number. Anything else is 0.
func number(text string) uint64 {
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		return hexNumber(digits)
	}
	n, _ := strconv.ParseUint(text, 10, 64)
	return n
}

func hexNumber(text string) uint64 {
	n, _ := strconv.ParseUint(text, 16, 64)
	return n
}

// lineOf returns what follows "key:" at the start of a line.
func lineOf(content, key string) string {
	for line := range strings.Lines(content) {
		if name, value, _ := strings.Cut(line, ":"); name == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// valueOf is lineOf for a number.
func valueOf(content, key string) uint64 { return number(lineOf(content, key)) }

// readMemory reads from another process without stopping it. The result may be short.
func readMemory(pid int, address uint64, size int) []byte {
	fd, err := unix.Open(procDir(pid)+"mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	buffer := make([]byte, size)
	n, _ := unix.Pread(fd, buffer, int64(address))
	return buffer[:max(n, 0)]
}

func cString(raw []byte) string {
	before, _, _ := bytes.Cut(raw, []byte{0})
	return string(before)
}
