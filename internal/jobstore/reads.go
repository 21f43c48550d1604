package jobstore

import (
	"encoding/json"
	"os"
)

// Reads is what earlier reads of a job's output have seen.
type Reads struct {
	// New is the mark of --new, and EmptyPolls how many such reads in a row found nothing.
	New        Position `json:"new"`
	EmptyPolls int      `json:"empty_polls"`
	// Seen is where the output ended at the last plain read, and SameReads how often in a row it did.
	Seen      Position `json:"seen"`
	SameReads int      `json:"same_reads"`
}

// UpdateReads lets change see and alter the marks, with other readers kept out. change is called
// even if the marks cannot be locked or stored.
func (r *Record) UpdateReads(change func(*Reads)) error {
	unlock, lockErr := lockDir(r.Path)
	var reads Reads
	if content, err := os.ReadFile(r.path(readsFile)); err == nil && json.Unmarshal(content, &reads) != nil {
		reads = Reads{} // Output is then repeated rather than lost.
	}
	if change(&reads); lockErr != nil {
		return lockErr
	}
	defer unlock()
	content, err := json.Marshal(reads)
	if err != nil {
		return err
	}
	return overwrite(r.path(readsFile), append(content, '\n'))
}
