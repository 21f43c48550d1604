package envelope

// Warning is something worth knowing that did not make the call fail.
type Warning struct {
	Code    WarningCode     `json:"code"`
	Message string          `json:"message"`
	Context *WarningContext `json:"context,omitempty"`
}

// WarningContext holds a warning's facts in a form that programs can use.
type WarningContext struct {
	// TotalBytes and OmittedBytes measure output after cleaning and filtering.
	TotalBytes   int64      `json:"total_bytes,omitempty"`
	OmittedBytes int64      `json:"omitted_bytes,omitempty"`
	Processes    []Process  `json:"processes,omitempty"`
	Diagnosis    *Diagnosis `json:"diagnosis,omitempty"`
	// LastLines are the last lines of stdout and then of stderr, before filtering.
	LastLines []string `json:"last_lines,omitempty"`
}

// WarningCode is the stable name of a warning. The set may grow.
type WarningCode string

// The warning codes. docs/reference/envelope.md explains each.
const (
	WarnBinaryOutput         WarningCode = "BINARY_OUTPUT"
	WarnOutputTruncated      WarningCode = "OUTPUT_TRUNCATED"
	WarnOutputLost           WarningCode = "OUTPUT_LOST"
	WarnListTruncated        WarningCode = "LIST_TRUNCATED"
	WarnJSONTooLarge         WarningCode = "JSON_TOO_LARGE"
	WarnSelectFailed         WarningCode = "SELECT_FAILED"
	WarnDurationLooksLikeMS  WarningCode = "DURATION_LOOKS_LIKE_MS"
	WarnDetectionUnavailable WarningCode = "DETECTION_UNAVAILABLE"
	WarnLeftoverProcesses    WarningCode = "LEFTOVER_PROCESSES"
	WarnSurvivors            WarningCode = "SURVIVORS"
	WarnStdinIgnored         WarningCode = "STDIN_IGNORED"
	WarnRetried              WarningCode = "RETRIED"
	WarnNotRetried           WarningCode = "NOT_RETRIED"
	WarnStuck                WarningCode = "STUCK"
	WarnPatternNotMatched    WarningCode = "PATTERN_NOT_MATCHED"
	WarnEnvelopeFileFailed   WarningCode = "ENVELOPE_FILE_FAILED"
	WarnFilterLeftNothing    WarningCode = "FILTER_LEFT_NOTHING"
	WarnFilterCannotSee      WarningCode = "FILTER_CANNOT_SEE"
	WarnSandboxed            WarningCode = "SANDBOXED"
	WarnUnreadableFile       WarningCode = "UNREADABLE_FILE"
	WarnTasksNotRead         WarningCode = "TASKS_NOT_READ"
)
