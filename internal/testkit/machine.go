package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ReservePort returns a loopback port that refuses connections, and that the system gives to nobody else
// before the cleanup. A server can bind it with SO_REUSEADDR.
func ReservePort(cleanup func(func())) (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	cleanup(func() { _ = client.Close() })
	// The accepted end keeps the port once the listener is gone.
	holder, err := listener.Accept()
	if err != nil {
		return 0, err
	}
	cleanup(func() { _ = holder.Close() })
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// BypassPythonShim has PATH find the interpreter itself where python3 is a version manager's script. Such a
// script starts dozens of processes, which on a busy machine use up a short limit.
func BypassPythonShim() error {
	shim, _ := exec.LookPath("python3")
	printed, _ := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	interpreter := strings.TrimSpace(string(printed))
	folders := filepath.SplitList(os.Getenv("PATH"))
	at := slices.Index(folders, filepath.Dir(shim))
	if interpreter == "" || interpreter == shim || at < 0 {
		return nil
	}
	return os.Setenv("PATH",
		strings.Join(slices.Insert(folders, at, filepath.Dir(interpreter)), string(filepath.ListSeparator)))
}
