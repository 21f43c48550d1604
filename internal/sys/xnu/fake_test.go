package xnu

import (
	"encoding/binary"
	"slices"
	"syscall"
	"time"

	"github.com/timebox/timebox/internal/sys/xnu/abi"
)

// fakeKernel has a table of processes, and canned bytes for the rest. Any other call panics.
type fakeKernel struct {
	Calls
	table []abi.KinfoProc
	// answer is what proc_info, waitid and kern.procargs2 give.
	answer []byte

	refusesAll, refusesLists, refusesGetpgid bool
	// beforeFilling runs between the two calls of a sysctl.
	beforeFilling func()
	pidsTried     int
}

const highestPID = 99999

func (f *fakeKernel) kernel() Kernel { return Kernel{Calls: f, HighestPID: highestPID} }

func (f *fakeKernel) spawn(pid, parent, group int) {
	f.table = append(f.table, abi.KinfoProc{
		PID: int32(pid), Parent: int32(parent), Group: int32(group), Status: abi.SRUN,
		StartSeconds: time.Now().Unix(), StartMicros: int32(len(f.table)),
	})
}

func encode(value any) []byte {
	encoded, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func (f *fakeKernel) Sysctl(name []int32, buffer []byte) (int, error) {
	if buffer != nil && f.beforeFilling != nil {
		f.beforeFilling()
	}
	answer := f.answer
	if name[1] == abi.KERN_PROC {
		if name[2] == abi.KERN_PROC_ALL && f.refusesAll {
			return 0, syscall.EPERM
		}
		answer = encode(slices.DeleteFunc(slices.Clone(f.table), func(p abi.KinfoProc) bool {
			return name[2] == abi.KERN_PROC_PID && p.PID != name[3] || name[2] == abi.KERN_PROC_PGRP && p.Group != name[3]
		}))
	}
	if buffer != nil && copy(buffer, answer) < len(answer) {
		return 0, syscall.ENOMEM
	}
	return len(answer), nil
}

func (f *fakeKernel) ProcInfo(call, selection, id int, _ uint64, buffer []byte) (int, error) {
	if call != abi.PROC_INFO_CALL_LISTPIDS {
		return copy(buffer, f.answer), nil
	}
	if f.refusesLists {
		return 0, syscall.EPERM
	}
	pids := []int32{}
	for _, p := range f.table {
		if selection == abi.PROC_ALL_PIDS || int(p.Parent) == id {
			pids = append(pids, p.PID)
		}
	}
	return copy(buffer, encode(pids)), nil
}

func (f *fakeKernel) Getpgid(pid int) (int, error) {
	f.pidsTried++
	i := slices.IndexFunc(f.table, func(p abi.KinfoProc) bool { return int(p.PID) == pid })
	switch {
	case f.refusesGetpgid:
		return 0, syscall.EPERM
	case i < 0:
		return 0, syscall.ESRCH
	}
	return int(f.table[i].Group), nil
}

func (f *fakeKernel) Waitid(_, _ int, buffer []byte, _ int) error {
	copy(buffer, f.answer)
	return nil
}

// MachTimebaseInfo is that of Apple silicon.
func (*fakeKernel) MachTimebaseInfo(buffer []byte) {
	copy(buffer, encode(abi.Timebase{Numerator: 125, Denominator: 3}))
}
