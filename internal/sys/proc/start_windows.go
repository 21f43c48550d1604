package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/timebox/timebox/internal/sys"
	"github.com/timebox/timebox/internal/sys/ipc"
)

// IsShortage reports whether a start failed for want of processes, memory or handles.
func IsShortage(err error) bool {
	return slices.ContainsFunc([]error{
		errNoJob, windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_OUTOFMEMORY, windows.ERROR_NOT_ENOUGH_QUOTA,
		windows.ERROR_COMMITMENT_LIMIT, windows.ERROR_NO_SYSTEM_RESOURCES, windows.ERROR_TOO_MANY_OPEN_FILES,
	}, func(shortage error) bool { return errors.Is(err, shortage) })
}

// IsDenied reports whether a start failed because the file may not be executed.
func IsDenied(err error) bool { return errors.Is(err, windows.ERROR_ACCESS_DENIED) }

// start makes the process inside the job, so that there is no moment at which it could escape. Package
// os/exec cannot do that. A failure is the system's own error, or an UnquotableError.
func (c Command) start(j *job, flags uint32, changed notifier) (*Child, error) {
	program, line, err := c.commandLine()
	if err != nil {
		return nil, err
	}
	if wideLength(line) > longestLine {
		return nil, UnquotableError(fmt.Sprintf("its arguments come to more than the %d characters that Windows can pass",
			longestLine))
	}
	handles, err := c.inheritable()
	defer func() {
		for _, handle := range handles {
			closeHandle(handle)
		}
	}()
	if err != nil {
		return nil, err
	}
	var info windows.ProcessInformation
	err = j.use(func(job windows.Handle) (err error) {
		info, err = c.create(program, line, flags, job, handles)
		if IsDenied(err) {
			info, err = c.createThenAssign(program, line, flags, job, handles)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	closeHandle(info.Thread)
	return newChild(info, changed), nil
}

// createThenAssign is for a packaged app, such as the Store's Python, which the system may refuse to make
// inside a job since it has one for it already. The process runs only once it is in ours too.
func (c Command) createThenAssign(
	program, line string, flags uint32, job windows.Handle, stdio []windows.Handle,
) (windows.ProcessInformation, error) {
	info, err := c.create(program, line, flags|windows.CREATE_SUSPENDED, 0, stdio)
	if err != nil {
		return info, err
	}
	err = windows.AssignProcessToJobObject(job, info.Process)
	if err == nil {
		_, err = windows.ResumeThread(info.Thread)
	}
	if err != nil {
		_ = windows.TerminateProcess(info.Process, statusFor(sys.Kill))
		closeHandle(info.Thread)
		closeHandle(info.Process)
	}
	return info, err
}

// inheritable returns copies of the three standard files, even with an error. One that is not open becomes NUL.
func (c Command) inheritable() (copies []windows.Handle, err error) {
	null, err := ipc.OpenNull()
	if err != nil {
		return nil, err
	}
	defer null.Close()
	self := windows.CurrentProcess()
	for _, file := range c.Stdio {
		var duplicate windows.Handle
		err := windows.DuplicateHandle(self, file.Handle(), self, &duplicate, 0, true, windows.DUPLICATE_SAME_ACCESS)
		if errors.Is(err, windows.ERROR_INVALID_HANDLE) {
			err = windows.DuplicateHandle(self, null.Handle(), self, &duplicate, 0, true, windows.DUPLICATE_SAME_ACCESS)
		}
		if err != nil {
			return copies, err
		}
		copies = append(copies, duplicate)
	}
	return copies, nil
}

// create names every handle that the child inherits. Otherwise it would hold open the pipes of this
// process's caller, and those of other commands. The job may be 0, for none.
func (c Command) create(
	program, line string, flags uint32, job windows.Handle, stdio []windows.Handle,
) (info windows.ProcessInformation, err error) {
	const jobList = 0x0002000D // PROC_THREAD_ATTRIBUTE_JOB_LIST
	inherited := slices.Clone(stdio)
	var passErr error
	if c.Pass != 0 {
		inherited = append(inherited, c.Pass.Handle())
		passErr = windows.SetHandleInformation(c.Pass.Handle(),
			windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT)
	}
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return info, err
	}
	defer attributes.Delete()
	handlesErr := attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
		unsafe.Pointer(&inherited[0]), uintptr(len(inherited))*unsafe.Sizeof(job))
	var jobErr error
	if job != 0 {
		jobErr = attributes.Update(jobList, unsafe.Pointer(&job), unsafe.Sizeof(job))
	}
	wideProgram, programErr := windows.UTF16PtrFromString(program)
	wideLine, lineErr := windows.UTF16PtrFromString(line)
	wideDir, dirErr := windows.UTF16PtrFromString(c.resolve("."))
	err = errors.Join(passErr, handlesErr, jobErr, programErr, lineErr, dirErr)
	if err != nil {
		return info, err
	}
	startup := windows.StartupInfoEx{ProcThreadAttributeList: attributes.List(), StartupInfo: windows.StartupInfo{
		Cb: uint32(unsafe.Sizeof(windows.StartupInfoEx{})), Flags: windows.STARTF_USESTDHANDLES,
		StdInput: stdio[ipc.Stdin], StdOutput: stdio[ipc.Stdout], StdErr: stdio[ipc.Stderr],
	}}
	flags |= windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	err = windows.CreateProcess(wideProgram, wideLine, nil, nil, true, flags,
		&c.environmentBlock()[0], wideDir, &startup.StartupInfo, &info)
	return info, err
}

// environmentBlock is sorted by name, as the system wants it. Package os/exec drops names that are
// repeated in any letter case, and adds the SYSTEMROOT without which sockets do not work.
func (c Command) environmentBlock() (block []uint16) {
	entries := (&exec.Cmd{Env: append([]string{}, c.Env...)}).Environ()
	name := func(entry string) string {
		name, _, _ := strings.Cut(entry, "=")
		return strings.ToUpper(name)
	}
	slices.SortStableFunc(entries, func(a, b string) int { return strings.Compare(name(a), name(b)) })
	for _, entry := range entries {
		wide, _ := windows.UTF16FromString(entry) // Those with a NUL have been dropped.
		block = append(block, wide...)
	}
	return append(block, 0, 0)
}
