package envelope

// Diagnosis says what a process tree was doing, or why a command failed.
type Diagnosis struct {
	Kind Kind `json:"kind"`
	// PID and Program name the process that waits or works, where there is one.
	PID     int    `json:"pid,omitempty"`
	Program string `json:"program,omitempty"`
	// Parents is the chain of programs from the command down to that process, itself the last. An
	// interpreter is named by its script. It is left out if it would only repeat Program.
	Parents []string `json:"parents,omitempty"`
	// Address is the peer, as host:port or the path of a Unix socket.
	Address string `json:"address,omitempty"`
	// Path is the locked file.
	Path string `json:"path,omitempty"`
	// HolderPID and HolderProgram name the owner of a lock or port, or what holds a pipe open.
	HolderPID     int    `json:"holder_pid,omitempty"`
	HolderProgram string `json:"holder_program,omitempty"`
	Prompt        string `json:"prompt,omitempty"`
	Ports         []int  `json:"ports,omitzero"`
	// Reason says why the kind is KindUnknown, or else why there is no Location.
	Reason string `json:"reason,omitempty"`
	// Location is FILE:LINE of the innermost call in the user's own code. FILE is relative to the
	// command's folder if it lies inside.
	Location string `json:"location,omitempty"`
	// Stack has at most 8 calls of the thread that matters, the innermost first.
	Stack []Frame `json:"stack,omitempty"`
	// Related has at most 8 other places in the user's code where the tree stands, the most telling first.
	Related []Place `json:"related,omitempty"`
	// MemoryBytes is the memory of a busy process, or of the largest one at a memory limit.
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
}

// Frame is one call in a stack. What is unknown of it is left out.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// Place is a line at which threads, goroutines or tasks stand.
type Place struct {
	// Location is FILE:LINE, as in a Diagnosis.
	Location string `json:"location"`
	Function string `json:"function,omitempty"`
	// Count is how many stand there, beside the one whose stack is shown.
	Count int `json:"count"`
	// PID is that of the first, if it is not in the process that the diagnosis names.
	PID int `json:"pid,omitempty"`
}

// Kind is the class of a diagnosis. The set may grow.
type Kind string

// What a live tree can be doing. docs/reference/diagnosis.md describes each.
const (
	KindConnect      Kind = "connect"
	KindDNS          Kind = "dns"
	KindReply        Kind = "reply"
	KindLock         Kind = "lock"
	KindStdin        Kind = "stdin"
	KindTerminal     Kind = "terminal"
	KindPipe         Kind = "pipe"
	KindStopped      Kind = "stopped"
	KindListening    Kind = "listening"
	KindWatching     Kind = "watching"
	KindFinished     Kind = "finished"
	KindSleeping     Kind = "sleeping"
	KindThreads      Kind = "threads"
	KindDisk         Kind = "disk"
	KindBusy         Kind = "busy"
	KindTransferring Kind = "transferring"
	KindMemory       Kind = "memory"
	KindUnknown      Kind = "unknown"
)

// Why a command failed by itself.
const (
	KindPortInUse         Kind = "port_in_use"
	KindMissingDependency Kind = "missing_dependency"
	KindSyntaxError       Kind = "syntax_error"
)
