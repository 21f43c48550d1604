package role_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestEarlyDoesNotWaitForPackageStrings(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", "../early").Output()
	if err != nil {
		t.Fatal(err)
	}
	if deps := strings.Fields(string(output)); slices.Contains(deps, "strings") || !slices.Contains(deps, "syscall") {
		t.Errorf("the dependencies are %v", deps)
	}
}
