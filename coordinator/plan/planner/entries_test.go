package planner

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
)

// compactionEntry gives the size of the entry that opens the merge of a table's four runs, each of so many files.
func compactionEntry(t *testing.T, files int) int {
	base := state.New().Draft()
	base.Cluster.Format = catalog.StateFormat.Latest()
	runs := make(catalog.Runs, 4)
	for i := range runs {
		for file := range uint64(files) {
			low := binary.BigEndian.AppendUint64(nil, 100*file+uint64(i))
			high := binary.BigEndian.AppendUint64(nil, 100*file+uint64(i)+99)
			runs[i] = append(runs[i], catalog.File{Name: fmt.Sprint(i, "-", file), Rows: 1_000_000, Bytes: 64 << 20, Low: low, High: high})
		}
	}
	base.Tables.Put(catalog.LedgerTable, &catalog.Table{ID: catalog.LedgerTable, Current: catalog.Current{Indexes: map[string]catalog.Runs{"key": runs}}})
	sizes := catalog.DefaultSizes()
	sizes.CompactAfter = len(runs)
	draft := base.Draft()
	if _, err := Run(draft, []plan.Command{{}}, time.Unix(1_800_000_000, 0), plan.Settings{Sizes: sizes}); err != nil || draft.Tasks.Len() < files {
		t.Fatalf("%d tasks, %v", draft.Tasks.Len(), err)
	}
	return len(encode(draft.EntryFrom(base)))
}

func TestTheEntryThatOpensACompactionGrowsOnlyAsItsFilesDo(t *testing.T) {
	small, large := compactionEntry(t, 48), compactionEntry(t, 480)
	t.Log(small, large)
	if large > 11*small {
		t.Errorf("%d bytes for 192 files, and %d for ten times as many", small, large)
	}
}
