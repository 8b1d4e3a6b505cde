package state

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"dossier/catalog"
)

// recordsOf makes a draft's collection in which each record is its own key.
func recordsOf[K Key](keys ...K) *Records[K, K] {
	r := &Records[K, K]{}
	r.clear()
	r.draft()
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(keys)) {
		r.Put(keys[i], &keys[i])
	}
	return r
}

func expectKeys[K Key](t *testing.T, what string, records iter.Seq[*K], want ...K) {
	t.Helper()
	var got []K
	for record := range records {
		got = append(got, *record)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s yields %v, want %v", what, got, want)
	}
}

func expectOrder[K Key](t *testing.T, keys ...K) {
	t.Helper()
	expectKeys(t, "All", recordsOf(keys...).All(), keys...)
}

func TestKeyOrder(t *testing.T) {
	expectOrder[uint64](t, 0, 9, 10, 15, 16, 255, 256, 1<<40, math.MaxUint64)
	expectOrder(t, -11, -12, -300, 0, 2, 16)
	expectOrder(t, "B", "a", "a/b", "ab", "b", "é")
	expectOrder(t, TaskKey(9, 2), TaskKey(9, 16), TaskKey(10, 0), TaskKey(16, 0))
	expectOrder(t, QuarantineKey(9, 2), QuarantineKey(9, 16), QuarantineKey(16, 0))
}

func TestBefore(t *testing.T) {
	keys := []uint64{1, 2, 15, 16, 17, 255, 256, 290}
	r := recordsOf(keys...)
	for limit := range uint64(300) {
		below, _ := slices.BinarySearch(keys, limit)
		want := slices.Clone(keys[:below])
		slices.Reverse(want)
		expectKeys(t, fmt.Sprint("Before ", limit), r.Before(limit), want...)
	}
}

func TestAJobsTasksAreFoundByItsIDAlone(t *testing.T) {
	draft := New().Draft()
	for _, job := range []uint64{1, 16, 17, 256} {
		for number := range 20 {
			draft.Tasks.Put(TaskKey(job, number), &catalog.Task{Job: job, Number: number})
		}
	}
	tasks := slices.Collect(draft.TasksOf(16))
	for number, task := range tasks {
		if task.Job != 16 || task.Number != number {
			t.Errorf("task %d is %d of job %d", number, task.Number, task.Job)
		}
	}
	if job := JobOfKey(TaskKey(256, 3)); len(tasks) != 20 || job != 256 {
		t.Errorf("there are %d tasks, and a key of job 256 reads as %d", len(tasks), job)
	}
}

func TestALoopMayChangeWhatItGoesThrough(t *testing.T) {
	r := recordsOf("a", "b")
	all := r.All()
	for key := range all {
		r.Delete(*key)
		r.Put(*key+"x", new(*key+"x"))
	}
	expectKeys(t, "the earlier All", all, "a", "b")
	expectKeys(t, "a later All", r.All(), "ax", "bx")
}

func TestEditGivesTheDraftOneCopy(t *testing.T) {
	r := recordsOf("a", "b", "c")
	r.draft()
	shared, own := r.Get("a"), r.Edit("a")
	if own == shared || *own != "a" || r.Edit("a") != own || r.Get("a") != own {
		t.Error("Edit must copy a record once, and Get then give that copy")
	}
	r.Delete("b")
	if r.Edit("b") != nil || r.Edit("absent") != nil || r.Len() != 2 {
		t.Error("Edit must not make a record")
	}
	expectKeys(t, "Written", r.Written(), "a")
}
