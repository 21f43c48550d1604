package stack

import (
	"fmt"
	"slices"
	"testing"
)

func inTest(name string) Thread { return Thread{Test: name} }

func awaits(index int) func(int) bool { return func(i int) bool { return i == index } }

func TestRankGoesByCulpritsThenRolesThenWaits(t *testing.T) {
	ordered := []Candidate{
		{Culprit: true, Own: true, Main: true},
		{Culprit: true},
		{Thread: inTest("T")},
		{Own: true, Main: true, Background: true},
		{Own: true, WaitRank: 1},
		{Own: true, WaitRank: 2, StartedBy: "T"},
		{Own: true, Main: true, Joins: true},
		{Own: true, Background: true},
		{Main: true},
		{Own: true, Runner: true},
	}
	for i := range ordered {
		ordered[i].ID = i
	}
	slices.Reverse(ordered)
	roles := []Role{RunsMain, InLibrary, RunsTest, RunsMain, InUserCode, InUserCode, Joins, Background, InLibrary, RunsRunner}
	threads := Rank(ordered)
	for i, role := range roles {
		if threads[i].ID != i || threads[i].Role != role || (threads[i].Test == "T") != (i == 2 || i == 5) {
			t.Errorf("place %d has %+v", i, threads[i])
		}
	}
}

func TestRank(t *testing.T) {
	worker, idle, ticker := Candidate{Own: true}, Candidate{Own: true, Idle: true}, Candidate{Own: true, Background: true, Sleeps: true}
	all := func(int) bool { return true }
	for want, candidates := range map[string][]Candidate{
		"[]":           nil,
		"[0 1 2]":      {worker, worker, worker},
		"[3T 2T 1T 0]": {worker, {Thread: inTest("T"), Awaits: awaits(2)}, {Own: true, Awaits: awaits(3)}, worker},
		"[1 0]":        {{Own: true, Awaits: awaits(1)}, {Own: true, Awaits: awaits(0)}},
		"[0 2 1]":      {{Own: true, Awaits: awaits(1)}, {}, worker},
		"[0 1]":        {{Own: true, Awaits: all}, ticker},
		"[1T 0T]":      {{Thread: inTest("T"), Awaits: all}, idle},
		"[0T 1 2]":     {{Thread: inTest("T"), Awaits: all}, idle, ticker},
		"[3 0 2 1]":    {{Own: true, Awaits: all}, ticker, idle, worker},
		"[0 1 2 3]":    {worker, {Own: true, Awaits: awaits(3)}, worker, worker},
		"[2T 0T 1U 3]": {{Thread: inTest("T"), Awaits: awaits(2)}, {Thread: inTest("U")}, worker, worker},
	} {
		for i := range candidates {
			candidates[i].ID = i
		}
		var got []string
		for _, thread := range Rank(candidates) {
			got = append(got, fmt.Sprint(thread.ID, thread.Test))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestOnlyASoleTestIsNamed(t *testing.T) {
	for want, threads := range map[string][]Thread{"T": {{}, inTest("T")}, "": {{}, inTest("T"), inTest("U")}} {
		if NameSoleTest(threads); threads[0].Test != want {
			t.Errorf("got %+v, want %q first", threads, want)
		}
	}
}
