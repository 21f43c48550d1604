// Command bench measures timebox beside GNU timeout, busybox timeout and Python's subprocess.run.
// The contenders of each measure take turns, so that a change in the machine's mood hits them alike.
//
//	go run ./internal/bench [-scale] ./timebox
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

type bench struct{ binary, dir string }

// contender is one way to do the work. The first of a measure is its baseline.
type contender struct {
	name string
	args []string
}

func main() {
	scale := flag.Bool("scale", false, "measure floods of 1 and 10 GiB instead")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: bench [-scale] TIMEBOX")
	}
	b := bench{binary: must(filepath.Abs(flag.Arg(0))), dir: must(os.MkdirTemp("", "timebox-bench-"))}
	defer os.RemoveAll(b.dir)
	if *scale {
		b.scaling()
		return
	}
	b.compare("wrapping /bin/true", 300, b.wrappers("5", "/bin/true"))
	b.compare("a 200 ms timeout", 15, b.wrappers("0.2", "sleep", "9"))
	flood := b.flood(logLine, 1)
	b.compare("1 GiB of log lines", 9, []contender{
		{"| cat", []string{"sh", "-c", flood + " | cat >/dev/null"}}, {"timebox", []string{b.binary, "-c", flood}},
	})
	b.compare("the same, filtered", 9, []contender{
		{"| grep", []string{"sh", "-c", flood + " | grep FAIL"}},
		{"timebox --grep", []string{b.binary, "--grep", "FAIL", "-c", flood}},
	})
	b.waiting()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (b bench) wrappers(limit string, command ...string) []contender {
	python := "import subprocess, sys; subprocess.run(sys.argv[2:], timeout=float(sys.argv[1]))"
	all := []contender{
		{"GNU timeout", []string{"timeout"}},
		{"busybox timeout", []string{"busybox", "timeout"}},
		{"Python", []string{"python3", "-c", python}},
		{"timebox", []string{b.binary}},
		{"timebox --gnu", []string{b.binary, "--gnu"}},
	}
	for i := range all {
		all[i].args = slices.Concat(all[i].args, []string{limit}, command)
	}
	return slices.DeleteFunc(all, func(c contender) bool {
		_, err := exec.LookPath(c.args[0])
		return err != nil
	})
}

func (b bench) command(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = b.dir, []string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TIMEBOX_STATE_DIR=" + b.dir}
	return cmd
}

// seconds times one run. Its status is not checked, since half of the measures are meant to time out.
func seconds(cmd *exec.Cmd) float64 {
	began := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Fatal(err)
	}
	return time.Since(began).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (b bench) compare(title string, rounds int, contenders []contender) {
	times, ratios := make([][]float64, len(contenders)), make([][]float64, len(contenders))
	order := rand.New(rand.NewPCG(1, 1))
	for round := range rounds {
		// Whoever follows a heavy contender finds the caches cold, so the order changes.
		for _, i := range order.Perm(len(contenders)) {
			cmd := b.command(contenders[i].args)
			cmd.Stdout = new(bytes.Buffer)
			times[i] = append(times[i], seconds(cmd))
		}
		for i := range contenders {
			ratios[i] = append(ratios[i], times[i][round]/times[0][round])
		}
	}
	fmt.Println(title)
	for i, c := range contenders {
		fmt.Printf("  %-16s %8.2f ms %6.2fx\n", c.name, 1000*median(times[i]), median(ratios[i]))
	}
}

const logLine = "2026-03-04T05:06:07Z INFO shard 3 stored batch 654321 in 21 ms.\n"

// flood returns shell text that prints the line over and over.
func (b bench) flood(line string, gibibytes int) string {
	const fileSize = 32 << 20
	lines := bytes.Repeat([]byte(line), fileSize/len(line))
	if err := os.WriteFile(filepath.Join(b.dir, "lines"), lines, 0o600); err != nil {
		log.Fatal(err)
	}
	return fmt.Sprintf("for i in $(seq %d); do cat lines; done", gibibytes<<30/fileSize)
}

// probe runs shell text under timebox, with $BOTH set to the /proc folders of its two processes, and
// returns how long that took and the numbers that the text wrote to the file "figures".
func (b bench) probe(flags []string, text string) (float64, []float64) {
	const both = `BOTH="/proc/$PPID /proc/$(awk '/^PPid/ {print $2}' /proc/$PPID/status)"; `
	took := seconds(b.command(slices.Concat([]string{b.binary, "0"}, flags, []string{"-c", both + text})))
	var figures []float64
	for word := range strings.FieldsSeq(string(must(os.ReadFile(filepath.Join(b.dir, "figures"))))) {
		figures = append(figures, must(strconv.ParseFloat(word, 64)))
	}
	return took, figures
}

func (b bench) waiting() {
	const used = `for p in $BOTH; do cat $p/task/*/schedstat; done | awk '{ns += $1} END {printf "%.0f\n", ns}'`
	_, ns := b.probe([]string{"--connect-timeout", "5s"}, "{ sleep 1; "+used+"; sleep 20; "+used+"; } >figures")
	fmt.Printf("waiting with --connect-timeout 5s\n  %.3f%% of a core\n", (ns[1]-ns[0])/20e9*100)
}

func (b bench) scaling() {
	for _, kind := range []struct {
		name, line string
		flags      []string
	}{
		{"log lines", logLine, nil},
		{"lines with paths", "12:00:01.5 level=info msg=\"GET /api/v1/items\" status=200 ms=3.1\n", nil},
		{"one line", "x", nil},
		{"JSON lines", `{"processed": 123456, "total": 999999, "level": "info"}` + "\n", nil},
		{"colour codes", "\x1b[32mINFO\x1b[0m shard 3 stored batch \x1b[1m654321\x1b[0m in 21 ms\n", nil},
		{"--live", logLine, []string{"--live"}},
		{"--passthrough", logLine, []string{"--passthrough"}},
	} {
		fmt.Printf("%-18s", kind.name)
		for _, size := range []int{1, 10} {
			took, peaks := b.probe(kind.flags,
				b.flood(kind.line, size)+`; for p in $BOTH; do awk '/VmHWM/ {print $2}' $p/status; done >figures`)
			fmt.Printf("  %2d GiB: %5.1f s, %4.1f MiB", size, took, slices.Max(peaks)/1024)
		}
		fmt.Println()
	}
}
