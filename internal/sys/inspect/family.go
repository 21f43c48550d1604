package inspect

// Below returns the processes that are roots or descend from one, parents first, without zombies.
func Below(all []Process, isRoot func(*Process) bool) []Process {
	children := make(map[int][]Process)
	var found []Process
	for _, p := range all {
		if isRoot(&p) {
			found = append(found, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	live := make([]Process, 0, len(found))
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
		if found[i].State != Zombie {
			live = append(live, found[i])
		}
	}
	return live
}

// WithGroups is Below, but also takes in each group whose leader it has found, even as a zombie.
func WithGroups(all []Process, isRoot func(*Process) bool) []Process {
	found := make(map[int]bool, len(all))
	for grown := true; grown; {
		grown = false
		for i := range all {
			if p := &all[i]; !found[p.PID] && (found[p.Parent] || found[p.Group] || isRoot(p)) {
				found[p.PID], grown = true, true
			}
		}
	}
	return Below(all, func(p *Process) bool { return found[p.PID] && !found[p.Parent] })
}

func childrenByParent(pid int) ([]int, error) {
	all, err := All()
	var children []int
	for _, p := range all {
		if p.Parent == pid {
			children = append(children, p.PID)
		}
	}
	return children, err
}
