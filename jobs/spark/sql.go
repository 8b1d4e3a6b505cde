package spark

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/sparkconnect"
	"dossier/storage/table"
)

// No name from the model goes into a build's statements. A table is tID, and its columns are k for
// the sort key and cSLOT. A place is pNUMBER, and has r too: the range that wants the row.

func joinEach[T any](items []T, separator string, text func(int, T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(i, item)
	}
	return strings.Join(texts, separator)
}

func columns(prefix string, slots []int) string {
	return joinEach(slots, ", ", func(_, slot int) string { return fmt.Sprint(prefix, "c", slot) })
}

func firstColumns(t *model.Table, count int) string {
	return joinEach(t.Stored[:count], ", ", func(slot int, _ *model.Column) string { return fmt.Sprint("c", slot) })
}

// script is the statements of one build.
type script struct {
	work *table.Workspace
	lake string
	// views come first. counts are queries for the rows of each set of files, which must equal wantRows.
	views, counts []string
	wantRows      []int64
}

func (s *script) addView(name, query string) {
	s.views = append(s.views, "CREATE TEMPORARY VIEW "+name+" AS "+query)
}

// addFiles makes a view of files that one job wrote. Their columns go by position, as they do on a node.
func (s *script) addFiles(name, columns string, files []catalog.File) {
	names := joinEach(files, ",", func(_ int, f catalog.File) string { return path.Base(f.Name) })
	pattern := s.lake + "/" + path.Dir(files[0].Name) + "/{" + names + "}"
	options := "path " + sparkconnect.Quote(pattern) + ", `parquet.page.verify-checksum.enabled` 'true'"
	s.views = append(s.views, fmt.Sprintf("CREATE TEMPORARY VIEW %s_files USING parquet OPTIONS (%s)", name, options))
	s.addView(name+" ("+columns+")", "SELECT * FROM "+name+"_files")
	rows, _ := catalog.Totals(files)
	s.counts = append(s.counts, "SELECT count(*) FROM "+name)
	s.wantRows = append(s.wantRows, rows)
}

// addTable makes a view of the live rows. The newest run wins each key, so each run is anti-joined with the keys of the newer ones.
// Those are usually small, so Spark need not shuffle the large old runs. viewtest.NewestRunWins tests that the other engines agree.
func (s *script) addTable(t *model.Table, runs catalog.Runs) {
	systemColumns := joinEach(make([]int, table.Extra+1), ", ", func(i, _ int) string { return fmt.Sprint("s", i) })
	runs = s.work.ExpandRuns(runs)
	names := make([]string, len(runs))
	for i, run := range runs {
		names[i] = fmt.Sprintf("t%d_%d", t.ID, i)
		// One job wrote the run, so all its files lack the same columns, if any.
		width := run[0].Width(len(t.Stored))
		added := joinEach(t.Stored[width:], "", func(_ int, c *model.Column) string {
			return fmt.Sprintf(", CAST(NULL AS %s) c%d", typeName(c.Type), c.Slot)
		})
		s.addFiles(names[i]+"_stored", "k, "+firstColumns(t, width)+", "+systemColumns, run)
		s.addView(names[i], fmt.Sprintf("SELECT k, %s%s, s%d FROM %s_stored", firstColumns(t, width), added, table.Delivery, names[i]))
	}
	rows := joinEach(names, " UNION ALL ", func(i int, run string) string {
		if i == len(names)-1 {
			return "SELECT * FROM " + run
		}
		newer := joinEach(names[i+1:], " UNION ALL ", func(_ int, run string) string { return "SELECT k FROM " + run })
		return fmt.Sprintf("SELECT * FROM %s a LEFT ANTI JOIN (%s) b ON a.k = b.k", run, newer)
	})
	live := "true"
	if t.DeletedSlot != model.NoSlot {
		live = fmt.Sprintf("c%d IS NOT TRUE", t.DeletedSlot)
	}
	if slices.ContainsFunc(runs, func(run catalog.Run) bool { return catalog.HasTombstones(run) }) {
		live += fmt.Sprintf(" AND s%d <> %d", table.Delivery, catalog.Tombstone)
	}
	s.addView(fmt.Sprint("t", t.ID), fmt.Sprintf("SELECT * FROM (%s) WHERE %s", rows, live))
}

func joinOn(p *model.Place) string {
	return joinEach(p.Own.Slots, " AND ", func(i, slot int) string { return fmt.Sprintf("own.c%d = above.c%d", slot, p.Above.Slots[i]) })
}

// addPlace makes a view of the rows that join the parent place's rows, each once for every range that needs it.
func (s *script) addPlace(p *model.Place) {
	above := slices.Compact(slices.Sorted(slices.Values(p.Above.Slots)))
	s.addView(fmt.Sprint("p", p.Number), fmt.Sprintf("SELECT above.r, own.k, %s FROM (SELECT DISTINCT r, %s FROM p%d) above JOIN t%d own ON %s",
		columns("own.", p.Used), columns("", above), p.Parent.Number, p.Table.ID, joinOn(p)))
}

func orphansAt(p *model.Place) string {
	return fmt.Sprintf("SELECT count(*) FROM t%d own LEFT ANTI JOIN t%d above ON %s", p.Table.ID, p.Parent.Table.ID, joinOn(p))
}

// output writes all places' rows to one set of files, in order of their ranges. A row is its
// range, place and key, and then the place's used values as text, which every type reads back from.
func (s *script) output(places []*model.Place, folder string, files int) string {
	width := 0
	for _, p := range places {
		width = max(width, len(p.Used))
	}
	rows := joinEach(places, " UNION ALL ", func(_ int, p *model.Place) string {
		values := joinEach(make([]int, width), ", ", func(i, _ int) string {
			if i >= len(p.Used) {
				return fmt.Sprintf("CAST(NULL AS STRING) v%d", i)
			}
			return fmt.Sprintf("CAST(c%d AS STRING) v%d", p.Used[i], i)
		})
		return fmt.Sprintf("SELECT r, %d p, k, %s FROM p%[1]d", p.Number, values)
	})
	return fmt.Sprintf("INSERT OVERWRITE DIRECTORY %s USING parquet SELECT * FROM (SELECT /*+ REPARTITION_BY_RANGE(%d, r) */ * FROM (%s)) SORT BY r",
		sparkconnect.Quote(s.lake+"/"+folder), files, rows)
}

// written lists the files in a folder, with any further aggregates of their rows.
func (s *script) written(folder string, aggregates ...string) string {
	columns := append([]string{"_metadata.file_name name", "_metadata.file_size bytes", "count(*) rows"}, aggregates...)
	return "SELECT " + strings.Join(columns, ", ") + " FROM parquet." + sparkconnect.QuoteName(s.lake+"/"+folder) + " GROUP BY 1, 2"
}
