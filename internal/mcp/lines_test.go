package mcp

import (
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func TestReadThatRacesAStopOfTheWorldDoesNotFreezeIt(t *testing.T) {
	// os.Pipe would give a descriptor that does not block, unlike stdin.
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		t.Fatal(err)
	}
	in, out := os.NewFile(uintptr(ends[0]), "in"), os.NewFile(uintptr(ends[1]), "out")
	defer in.Close()
	defer out.Close()
	transport := newLineTransport(in, nil)
	read := make(chan error)
	go func() {
		for err := error(nil); err == nil; {
			_, err = transport.in.ReadByte()
			read <- err
		}
	}()
	// patience turns a freeze into a failure, and its timer is what ends one.
	const patience = 10 * time.Second
	var stats runtime.MemStats
	for round := range 20_000 {
		began, timer := time.Now(), time.AfterFunc(patience, func() {})
		if _, err := out.Write([]byte{0}); err != nil {
			t.Fatal(err)
		}
		<-read
		runtime.ReadMemStats(&stats) // It stops the world.
		timer.Stop()
		if time.Since(began) >= patience {
			t.Fatalf("round %d stood still", round)
		}
	}
}
