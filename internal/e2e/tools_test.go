//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
)

// linuxTools has, in Perl, as much of each program that macOS lacks as the tests use.
var linuxTools = map[string]string{
	// setsid COMMAND...
	"setsid": `use POSIX; setsid > 0 and exec {$ARGV[0]} @ARGV; die "setsid: $!\n"`,
	// flock [-n] DESCRIPTOR, or flock [-n] FILE COMMAND...
	"flock": `use Fcntl ":flock";
		$^F = 255; # The command inherits the lock.
		$mode = $ARGV[0] eq "-n" && shift ? LOCK_EX | LOCK_NB : LOCK_EX;
		$lock = shift;
		open LOCK, @ARGV ? ">>" : ">&=", $lock or die "flock: $!\n";
		flock LOCK, $mode or exit 1;
		exit(@ARGV ? system({$ARGV[0]} @ARGV) >> 8 : 0)`,
}

// supplyLinuxTools writes those that are missing to a folder, and adds that to PATH.
func supplyLinuxTools(dir string) error {
	for name, source := range linuxTools {
		if _, err := exec.LookPath(name); err == nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/usr/bin/perl\n"+source), 0o700); err != nil {
			return err
		}
	}
	return os.Setenv("PATH", os.Getenv("PATH")+":"+dir)
}
