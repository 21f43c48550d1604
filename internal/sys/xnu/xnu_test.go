package xnu

import (
	"errors"
	"math"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

func pidsOf(processes []Process) (pids []int) {
	for _, p := range processes {
		pids = append(pids, p.PID)
	}
	slices.Sort(pids)
	return pids
}

func TestEverySandboxShowsTheSameKinAcrossAWrapOfPIDs(t *testing.T) {
	for name, f := range map[string]*fakeKernel{
		"none":             {},
		"no kern.proc.all": {refusesAll: true},
		"no proc_listpids": {refusesLists: true},
		"neither":          {refusesAll: true, refusesLists: true},
	} {
		f.spawn(1, 0, 1)
		f.spawn(99990, 1, 99990) // The command.
		f.spawn(99991, 1, 99991) // A stranger.
		f.spawn(99995, 1, 99990) // An orphan in the command's group.
		f.spawn(99999, 99995, 99999)
		f.spawn(100, 99999, 100)
		f.spawn(101, 1, 100)
		f.spawn(102, 99991, 99991)
		kin, err := f.kernel().Kin([]int{99990}, []int{99990}, true)
		if got := pidsOf(kin); err != nil || !slices.Equal(got, []int{100, 101, 99990, 99995, 99999}) {
			t.Errorf("with %s refused, the kin are %v, %v", name, got, err)
		}
		all, err := f.kernel().All()
		if err != nil || len(all) != len(f.table) {
			t.Errorf("with %s refused, all are %v, %v", name, pidsOf(all), err)
		}
	}
}

func TestASweepAfterAYoungProcessTriesFewPIDs(t *testing.T) {
	f := &fakeKernel{refusesAll: true, refusesLists: true}
	f.spawn(99990, 1, 99990)
	f.spawn(99995, 1, 99995)
	f.spawn(100, 1, 100)
	origin, _ := f.kernel().Process(99990)
	origin.Start = uint64(time.Now().UnixMicro())
	younger, err := f.kernel().Since(origin)
	if got := pidsOf(younger); err != nil || !slices.Equal(got, []int{100, 99995}) || f.pidsTried > highestPID/2 {
		t.Errorf("found %v among %d pids, %v", got, f.pidsTried, err)
	}
}

func TestKinThatHaveNotForkedCostNoSweep(t *testing.T) {
	f := &fakeKernel{refusesAll: true, refusesLists: true}
	f.spawn(50, 1, 50)
	f.spawn(51, 50, 50)
	f.spawn(52, 51, 52)
	f.spawn(53, 1, 53)
	kin, err := f.kernel().Kin([]int{50}, []int{50, 51, 52}, false)
	if got := pidsOf(kin); err != nil || !slices.Equal(got, []int{50, 51, 52}) || f.pidsTried > 0 {
		t.Errorf("found %v among %d pids, %v", got, f.pidsTried, err)
	}
}

func TestARefusalIsNoEmptyList(t *testing.T) {
	f := &fakeKernel{refusesAll: true, refusesLists: true, refusesGetpgid: true}
	f.spawn(50, 1, 50)
	if _, err := f.kernel().Kin([]int{50}, nil, true); !IsRefusal(err) {
		t.Errorf("Kin gave %v", err)
	}
	if _, err := f.kernel().All(); !IsRefusal(err) {
		t.Errorf("All gave %v", err)
	}
	if _, err := f.kernel().Process(51); !errors.Is(err, syscall.ESRCH) || IsRefusal(err) {
		t.Errorf("a process that is gone gave %v", err)
	}
}

func TestTheGroupOfLaunchdIsNobodysKin(t *testing.T) {
	f := &fakeKernel{}
	f.spawn(1, 0, 1)
	f.spawn(50, 1, 1)
	if kin, err := f.kernel().Kin([]int{0, 1}, []int{0, 1}, true); len(kin) > 0 || err != nil {
		t.Errorf("the kin are %v, %v", pidsOf(kin), err)
	}
}

func TestAListThatGrowsBetweenTwoCallsIsWhole(t *testing.T) {
	f := &fakeKernel{}
	f.spawn(50, 1, 50)
	f.spawn(51, 1, 50)
	f.beforeFilling = func() { f.spawn(50+len(f.table), 1, 50) }
	if all, err := f.kernel().All(); err != nil || len(all) != len(f.table) {
		t.Errorf("%d of %d are listed, %v", len(all), len(f.table), err)
	}
}

func TestAListThatTheKernelCutsIsAskedForAgain(t *testing.T) {
	for _, count := range []int{0, 255, 256, 257, 5000} {
		f := &fakeKernel{answer: encode(make([]abi.FDInfo, count))}
		if descriptors, err := f.kernel().Descriptors(50); err != nil || len(descriptors) != count {
			t.Errorf("%d of %d are listed, %v", len(descriptors), count, err)
		}
	}
}

func TestAnswersOfAnotherLayoutAreRefusals(t *testing.T) {
	k := (&fakeKernel{answer: make([]byte, 13)}).kernel()
	_, listError := k.Descriptors(50)
	_, taskError := k.Task(50)
	_, socketError := k.Socket(50, 0)
	if !IsRefusal(listError) || !IsRefusal(taskError) || !IsRefusal(socketError) {
		t.Errorf("the errors are %v, %v and %v", listError, taskError, socketError)
	}
}

func TestTicksBecomeTime(t *testing.T) {
	const ticksPerSecond = 24e6
	for _, want := range []time.Duration{0, time.Second, math.MaxInt64 / time.Second * time.Second} {
		f := &fakeKernel{answer: encode(abi.TaskAllInfo{UserTime: uint64(want/time.Second) * ticksPerSecond})}
		if task, err := f.kernel().Task(50); err != nil || task.CPU != want {
			t.Errorf("%v became %v, %v", want, task.CPU, err)
		}
	}
}

func TestArgumentsKeepTheirSeparatorsAndLeaveOutTheEnvironment(t *testing.T) {
	f := &fakeKernel{answer: append(encode(uint32(4)), "/bin/sh\x00\x00\x00\x00sh\x00-c\x00a b\x00\x00KEY=secret\x00"...)}
	if got, err := f.kernel().Arguments(50); err != nil || !slices.Equal(got, []string{"sh", "-c", "a b", ""}) {
		t.Errorf("the arguments are %q, %v", got, err)
	}
}

func TestAnExitStatusHasEightBits(t *testing.T) {
	f := &fakeKernel{answer: encode(abi.Siginfo{PID: 50, Status: 0xffffff})}
	if news, err := f.kernel().Waitid(0, 0, 0); err != nil || news.Status != 255 {
		t.Errorf("exit(-1) gave %+v, %v", news, err)
	}
}

func TestEndpoints(t *testing.T) {
	for _, c := range []struct {
		stored   string
		versions uint8
		want     string
	}{
		{"::127.0.0.1", abi.INI_IPV4, "127.0.0.1:8080"},
		{"::ffff:127.0.0.1", 0, "127.0.0.1:8080"},
		{"::1", 0, "[::1]:8080"},
		{"fe80:4::1", 0, "[fe80::1]:8080"},
	} {
		got := endpoint(netip.MustParseAddr(c.stored).As16(), [4]byte{0x1f, 0x90}, c.versions)
		if got.String() != c.want {
			t.Errorf("%s became %s", c.stored, got)
		}
	}
}
