package dedupe_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/jobs/jobstest"
	"dossier/model"
	"dossier/model/tuple"
)

// groupedRow is the oracle's row.
type groupedRow struct {
	id, seen int
	owner    string
	gone     bool
}

func (r groupedRow) String() string { return fmt.Sprintf("%d,%s,%d,%t", r.id, r.owner, r.seen, r.gone) }

// drawGroups gives random deliveries, and the live rows after each by the plain rule: first the groups go, and then the rows come.
func drawGroups(random *rand.Rand) (all deliveries, live []string) {
	stored := map[int]groupedRow{}
	for id := range uint64(8) {
		d, owners := jobstest.Delivery{ID: id + 1}, map[string]bool{}
		var rows []groupedRow
		for range random.IntN(5) {
			rows = append(rows, groupedRow{random.IntN(8), random.IntN(3), string(rune('a' + random.IntN(3))), random.IntN(8) == 0})
			d.Rows += rows[len(rows)-1].String() + " "
		}
		for range random.IntN(3) {
			owner := string(rune('a' + random.IntN(3)))
			owners[owner], d.Groups = true, d.Groups+","+owner+",, "
		}
		maps.DeleteFunc(stored, func(_ int, row groupedRow) bool { return owners[row.owner] && !row.gone })
		for _, row := range rows {
			if old, exists := stored[row.id]; !exists || row.seen >= old.seen {
				stored[row.id] = row
			}
		}
		var texts []string
		for _, id := range slices.Sorted(maps.Keys(stored)) {
			if !stored[id].gone {
				texts = append(texts, stored[id].String())
			}
		}
		all, live = append(all, d), append(live, strings.Join(texts, " "))
	}
	return all, live
}

func TestGroupsAreReplacedAlikeInStepsBatchesAndReplays(t *testing.T) {
	halves := []catalog.KeyRange{{To: tuple.AppendInt(nil, 4)}, {From: tuple.AppendInt(nil, 4)}}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		all, live := drawGroups(random)
		f, item := newTable(t, "key: [id], version: seen, deleted: gone, replace_by: [owner]")
		check := func(what, want string) {
			t.Helper()
			what = fmt.Sprintf("seed %d, %s", seed, what)
			jobstest.Equal(t, what, f.Live(item, model.KeyIndex), want)
			byOwner := slices.Sorted(strings.FieldsSeq(f.Live(item, item.Groups[0].ID)))
			jobstest.Equal(t, what+", by owner", strings.Join(byOwner, " "), want)
			jobstest.Equal(t, what+", count", fmt.Sprint(f.Tables[item.ID].Rows), fmt.Sprint(len(byOwner)))
		}
		var history []catalog.File
		for done := 0; done < len(all); {
			var task catalog.DedupeTask
			for end := min(len(all), done+1+random.IntN(3)); done < end; done++ {
				task.History, task.Count = append(task.History, f.History(item, all[done])...), append(task.Count, all[done].ID)
			}
			history = append(history, task.History...)
			f.Dedupe(item, task, halves[:2*random.IntN(2)]...)
			check(fmt.Sprint("after ", done), live[done-1])
		}
		f.Dedupe(item, catalog.DedupeTask{History: history, Whole: true, Replay: true}, halves...)
		check("in a replay", live[len(live)-1])
		f.Dedupe(item, catalog.DedupeTask{History: history, Whole: true, Replay: true, Reverted: []uint64{8}, Count: []uint64{8}})
		check("after a revert", live[len(live)-2])
	}
}

func TestAReplacedGroupIsCounted(t *testing.T) {
	f, item := newTable(t, "key: [owner, id], replace_by: [owner]")
	f.Deliver("item", "1,a,, 2,a,, 3,a,, 1,b,, 1,c,, 2,c,, 3,c,, 4,c,, 5,c,, 6,c,, 7,c,, 8,c,,")
	history := f.History(item, jobstest.Delivery{ID: 2, Rows: "1,a,, 2,a,7, 4,a,,", Groups: ",a,, ,b,, ,a,,"})
	result := f.Dedupe(item, catalog.DedupeTask{History: history, Count: []uint64{2}})[0]
	jobstest.Equal(t, "counts", fmt.Sprintf("%+v", result.Counts[2]), fmt.Sprintf("%+v", counts{New: 1, Changed: 1, Unchanged: 1, Deleted: 2}))
	jobstest.Equal(t, "removed", f.Scan(item, result.Removed), "2,a,, 3,a,, 1,b,,")
	jobstest.Equal(t, "the sender's rows, as far as they matter", fmt.Sprint(result.SendersRows), "9")
}
