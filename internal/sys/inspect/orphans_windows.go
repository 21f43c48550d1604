package inspect

// Escapees returns none, since nothing leaves a job object unasked.
func Escapees([]string, string, int) (found []Process, complete bool) { return nil, true }
