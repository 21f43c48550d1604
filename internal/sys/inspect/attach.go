package inspect

// Status is what must be known of a process before asking its runtime for stacks.
type Status struct {
	// InnerPID is the pid that it has in its own namespace.
	InnerPID int
	// User is its effective user id.
	User                     int
	CatchesQUIT, CatchesUSR1 bool
	// Root is where its root folder can be reached.
	Root string
}
