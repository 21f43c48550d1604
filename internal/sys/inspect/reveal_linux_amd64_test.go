//go:build !standin

package inspect

import (
	"slices"
	"testing"
)

func TestAStopRevealsTheCallAndLeavesItWaiting(t *testing.T) {
	cmd, listed, wake := listedAsleep(t, "read x; exit 7")
	p := inspectOne(listed)
	p.Threads = []Thread{{ID: p.PID, State: Sleeping}}
	snapshot, revealed := revealCalls(t.Context(), Snapshot{Processes: []Process{p}})
	if got := snapshot.Processes[0].Threads[0]; !revealed || got.Call != CallRead || !slices.Equal(got.Waits, []Wait{{FD: 0}}) {
		t.Fatalf("got %+v", got)
	}
	if p.Threads[0].Call != CallHidden {
		t.Error("the earlier snapshot was changed")
	}
	until(t, "it reads again", func() bool { return inspectOne(listed).Threads[0].Call == CallRead })
	wake()
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}

func TestNothingIsStoppedWhereProcHasTheCalls(t *testing.T) {
	_, listed, _ := listedAsleep(t, "read x")
	listed.Threads = []Thread{{ID: listed.PID, State: Sleeping}}
	if _, revealed := RevealCalls(t.Context(), Snapshot{Processes: []Process{listed}}); revealed {
		t.Error("it was stopped")
	}
}

func TestAnUnlistedEpollIsKnownOnlyIfNothingElseIsOpen(t *testing.T) {
	loop := []File{
		{FD: 0, Path: "/dev/null"},
		{FD: 1, Kind: FilePipe, Path: "pipe:[1]"},
		{FD: 3, Kind: FileEpoll},
		{FD: 4, Kind: FilePipe, Path: "pipe:[2]"},
		{FD: 5, Kind: FilePipe, Path: "pipe:[2]"},
		{FD: 6, Path: "anon_inode:[eventfd]"},
	}
	for want, files := range map[Call][]File{CallPoll: loop, CallHidden: append(slices.Clip(loop), File{FD: 7, Kind: FileSocket, Socket: &Socket{ID: 7}})} {
		c := call{process: &Process{Files: files}, thread: &Thread{Call: CallPoll, Timed: true}}
		if c.inferEpoll(); c.thread.Call != want || c.thread.Timed != (want == CallPoll) {
			t.Errorf("with %d files: %+v", len(files), c.thread)
		}
	}
}
