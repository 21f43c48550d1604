//go:build unix

package ipc

import (
	"runtime"
	"testing"
	"time"
)

func TestReadThatRacesAStopOfTheWorldDoesNotFreezeIt(t *testing.T) {
	in, out, err := pipe()
	if err != nil {
		t.Fatal(err)
	}
	read := make(chan error)
	defer func() {
		out.Close()
		<-read // Until the reader has ended, it could read from a later file with the same number.
		in.Close()
	}()
	go func() {
		for err := error(nil); err == nil; {
			_, err = in.Read(make([]byte, 1))
			read <- err
		}
	}()
	// timeout turns a freeze into a failure, and its timer is what ends one.
	const timeout = 10 * time.Second
	var stats runtime.MemStats
	for round := range 20_000 {
		began, timer := time.Now(), time.AfterFunc(timeout, func() {})
		if _, err := out.Write([]byte{0}); err != nil {
			t.Fatal(err)
		}
		<-read
		runtime.ReadMemStats(&stats) // It stops the world.
		timer.Stop()
		if time.Since(began) >= timeout {
			t.Fatalf("round %d stood still", round)
		}
	}
}
