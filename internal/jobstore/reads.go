package jobstore

import (
	"encoding/json"
)

// Later returns the furthest of two positions in each stream.
func (p Position) Later(other Position) Position {
	return Position{max(p[0], other[0]), max(p[1], other[1])}
}

// UpdateReads lets change see and alter the marks, with other readers kept out. change is called
// even if the marks cannot be locked or stored.
func (r *Record) UpdateReads(change func(*Reads)) error {
	lock, lockErr := lockDir(r.Path)
	if lockErr == nil {
		defer lock.Close()
	}
	var reads Reads
	stored, _ := readFile(r.path(readsFile))
	err := json.Unmarshal(stored, &reads)
	if err != nil || min(reads.New[0], reads.New[1]) < 0 {
		reads = Reads{} // Output is then repeated rather than lost.
	}
	change(&reads)
	if lockErr != nil {
		return lockErr
	}
	content, err := json.Marshal(reads)
	if err != nil {
		return err
	}
	return writeFile(r.path(readsFile), append(content, '\n'))
}
