package compaction

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/model"
)

func runsOf(thousands ...int64) (runs catalog.Runs) {
	for i, rows := range thousands {
		runs = append(runs, catalog.Run{{Name: fmt.Sprint(i), Rows: 1000 * rows}})
	}
	return runs
}

func TestOnlyRunsOfALikeSizeAreMerged(t *testing.T) {
	p := &plan.Draft{Settings: plan.Settings{Sizes: catalog.DefaultSizes()}}
	for _, test := range []struct {
		runs catalog.Runs
		want int
	}{
		{runsOf(900, 40, 20, 10), 3},
		{runsOf(900, 100, 10), 1},
		{runsOf(10, 10, 900), 3},
		{runsOf(900, 2, 0, 0), 3},
		{nil, 0},
	} {
		if got := len(newestOfLikeSize(p, test.runs)); got != test.want {
			t.Errorf("of %v it takes %d, want %d", test.runs, got, test.want)
		}
	}
}

func TestAResultIsUsedOnlyIfItsRunsAreStillThere(t *testing.T) {
	all, merged := runsOf(1, 1, 1, 1), catalog.Run{{Name: "merged"}}
	for name, test := range map[string]struct{ now, want catalog.Runs }{
		"nothing has happened":    {all[:3], catalog.Runs{all[0], merged}},
		"a run has come on top":   {all, catalog.Runs{all[0], merged, all[3]}},
		"the table was replaced":  {all[3:], all[3:]},
		"one of its runs is gone": {all[:2], all[:2]},
	} {
		p := &plan.Draft{State: state.New().Draft()}
		p.EditTable(1).Indexes = map[string]catalog.Runs{model.KeyIndex: slices.Clone(test.now)}
		conclude(p, &catalog.Job{Tables: []int{1}}, []*catalog.Task{{
			Compact: &catalog.CompactTask{Index: model.KeyIndex, Runs: all[1:3]},
			Result:  &catalog.Result{Runs: map[string]catalog.Run{model.KeyIndex: merged}},
		}})
		if got := p.Table(1).Indexes[model.KeyIndex]; !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTwoRunsAreMergedOnlyIfOneHasOverwrittenTheOther(t *testing.T) {
	p := &plan.Draft{Settings: plan.Settings{Sizes: catalog.DefaultSizes()}, Now: time.Unix(1000, 0)}
	for name, test := range map[string]struct {
		runs      catalog.Runs
		thousands int64
		age       time.Duration
		want      int
	}{
		"the book came again":                {runsOf(900, 900), 900, time.Minute, 1},
		"it has only just come":              {runsOf(900, 900), 900, time.Second, 0},
		"the book came in two halves":        {runsOf(900, 900), 1800, time.Minute, 0},
		"a small change on many old deletes": {runsOf(900, 1), 300, time.Minute, 0},
	} {
		stored := &catalog.Table{UpdatedAt: p.Now.Add(-test.age)}
		stored.Rows, stored.Indexes = 1000*test.thousands, map[string]catalog.Runs{model.KeyIndex: test.runs}
		if got := len(runTasks(p, stored)); got != test.want || hasEnoughFiles(p, stored) != (got > 0) {
			t.Errorf("%s: %d tasks, want %d", name, got, test.want)
		}
	}
}
