//go:build !standin

package inspect

import (
	"slices"
	"strings"
)

// ReadsEnvironments says whether [Escapees] can go by a mark.
const ReadsEnvironments = true

// Escapees returns the living processes that have the mark as an entry of their environment. The list is not
// complete if files are held open, since their holder may have cleared its environment.
func Escapees(files []string, mark string, ancestor int) (found []Process, complete bool) {
	origin, _ := Get(ancestor)
	all, err := All()
	for _, p := range all {
		if p.Start >= origin.Start && p.State != Zombie &&
			slices.Contains(strings.Split(readFile(memoryDir(&p)+"environ"), "\x00"), mark) {
			found = append(found, p)
		}
	}
	return found, err == nil && len(files) == 0
}
