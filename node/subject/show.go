package subject

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	originals "dossier/ingest/erase"
	"dossier/jobs/erase"
	"dossier/model"
	"dossier/model/erased"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// mostRows bounds the memory of one answer.
const mostRows = 200_000

// finding is what history has of some people.
type finding struct {
	work  *table.Workspace
	state *state.State
	list  *erased.List
	rows  map[*model.Table][]tuple.Fields
	// files has the numbers of the files that have brought the rows, by delivery.
	files map[uint64][]int
}

// find calls visit with each of their rows, which lasts until the next, for as long as it returns true.
func (svc *Service) find(w *table.Workspace, s *state.State, people *People, ownOnly bool, visit func(*model.Table, tuple.Fields) bool) *finding {
	f := &finding{work: w, state: s, list: erased.NewList(svc.Key, people.hashes), files: map[uint64][]int{}}
	for t, row := range erase.Rows(w, s.Model(), f.list, s.Table, new([]byte), ownOnly) {
		erase.NoteFile(f.files, t, row)
		if !visit(t, row) {
			break
		}
	}
	return f
}

func (f *finding) deliveries() (found []client.SubjectDelivery) {
	found = []client.SubjectDelivery{}
	for _, id := range slices.Sorted(maps.Keys(f.files)) {
		d := f.state.Delivery(id)
		if d == nil {
			d = ledger.Reader{Work: f.work, Archive: f.state.Archive()}.Delivery(id)
		}
		if d == nil { // its record was given up
			found = append(found, client.SubjectDelivery{ID: id})
			continue
		}
		for _, file := range slices.Sorted(slices.Values(f.files[id])) {
			part := d.Parts[file]
			found = append(found, client.SubjectDelivery{
				ID: id, AcceptedAt: d.AcceptedAt, Status: d.Status, From: cmp.Or(d.Sender, d.Source, d.By),
				File: part.Name, Table: part.TableName, Removed: part.Raw.Gone,
			})
		}
	}
	return found
}

// Preview counts what erasing the people would take.
func (svc *Service) Preview(ctx context.Context, s *state.State, people *People) (preview client.ErasurePreview, _ error) {
	preview = client.ErasurePreview{Subject: people.Subject.Name, People: len(people.Keys), Tables: []client.ErasedTable{}}
	for _, key := range people.Keys {
		if s.Holds.Get(state.HoldKey(people.Subject.Name, key)) != nil {
			preview.Held++
		}
	}
	err := svc.Files.Read(ctx, func(w *table.Workspace) {
		counts, words := map[*model.Table]int64{}, people.words(s.Model())
		f := svc.find(w, s, people, false, func(t *model.Table, row tuple.Fields) bool {
			counts[t]++
			words.AddRow(s.Model(), t, row, row[len(t.Stored)+table.Extra])
			return true
		})
		f.files = svc.originalsThatGo(f, words)
		preview.Files = f.deliveries()
		for _, t := range s.Model().SubjectTables() {
			affected := client.ErasedTable{Table: t.Name, Rows: counts[t], RowsGo: t.HasPIIKey()}
			for _, c := range t.Stored {
				if c.IsErased() {
					affected.Columns = append(affected.Columns, c.Name)
				}
			}
			if affected.Rows > 0 {
				preview.Tables = append(preview.Tables, affected)
			}
		}
	})
	preview.Files = slices.DeleteFunc(preview.Files, func(d client.SubjectDelivery) bool { return d.Removed != "" })
	return preview, err
}

// originalsThatGo makes the search that an erasure does, which also finds files that have brought no rows. Its result is like finding.files.
func (svc *Service) originalsThatGo(f *finding, words *erased.Words) map[uint64][]int {
	s, archive := f.state, ledger.Reader{Work: f.work, Archive: f.state.Archive()}
	search := &originals.Search{
		Archive: archive, Model: s.Model(), List: f.list, Words: words, Limits: svc.Limits, Keys: svc.PGPKeys, DryRun: true,
		IsShared: erase.Shared(f.work, s.Model(), f.list, words, s.Table), WithRows: f.files,
		WithLetters: erase.LetterFiles(f.work, s.Model(), s.DeadLetters), Holding: map[string]bool{},
	}
	each := func(visit func(*catalog.Delivery)) {
		for _, d := range s.RecentDeliveries() {
			visit(d)
		}
		for d := range archive.Before(math.MaxUint64) {
			visit(d)
		}
	}
	each(search.Delivery)
	files := map[uint64][]int{}
	each(func(d *catalog.Delivery) {
		for i, part := range d.Parts {
			if search.Holding[part.SHA256] && !slices.Contains(files[d.ID], i) {
				files[d.ID] = append(files[d.ID], i)
			}
		}
	})
	return files
}

// Show gives all that is held about one person.
func (svc *Service) Show(ctx context.Context, s *state.State, people *People) (client.Subject, error) {
	shown := client.Subject{
		Subject: people.Subject.Name, Key: people.Keys[0], At: time.Now().UTC(), Hold: s.Holds.Get(state.HoldKey(people.Subject.Name, people.Keys[0])),
		Tables: []client.SubjectTable{}, Documents: map[string][]string{},
	}
	if list := svc.Erased(s); list != nil {
		shown.Erased = list.Has([erased.HashBytes]byte(people.hashes))
	}
	err := svc.Files.Read(ctx, func(w *table.Workspace) {
		rows, count, words := map[*model.Table][]tuple.Fields{}, 0, people.words(s.Model())
		f := svc.find(w, s, people, true, func(t *model.Table, row tuple.Fields) bool {
			rows[t] = append(rows[t], tuple.Fields(nil).Split(row.Append(nil)))
			words.AddRow(s.Model(), t, row, row[len(t.Stored)+table.Extra])
			count++
			return count <= mostRows || !w.Failed(plan.Refuse(plan.Invalid,
				"they have more than %d rows, which is too many for one answer; read them with SQL, from the schema history", mostRows))
		})
		f.rows = rows
		for _, t := range s.Model().SubjectTables() {
			if rows[t] != nil {
				shown.Tables = append(shown.Tables, f.table(t))
			}
		}
		for _, d := range s.Model().Documents {
			if keys := f.documentKeys(d); keys != nil {
				shown.Documents[d.Name] = keys
			}
		}
		shown.Deliveries, shown.Reads = f.deliveries(), f.reads(shown, words)
	})
	return shown, err
}

func (f *finding) table(t *model.Table) client.SubjectTable {
	shown := client.SubjectTable{Table: t.Name, Description: t.Description, Current: []client.SubjectRow{}}
	for _, c := range t.Stored {
		shown.Columns = append(shown.Columns, c.Name)
	}
	keys := map[string]bool{}
	for _, row := range f.rows[t] {
		keys[string(table.AppendKey(nil, t, row))] = true
		shown.Received = append(shown.Received, rowOf(t, row))
	}
	slices.SortStableFunc(shown.Received, func(a, b client.SubjectRow) int { return cmp.Compare(a.Delivery, b.Delivery) })
	current, judge := f.work.NewKeyCursor(t, f.state.Table(t.ID).Indexes[model.KeyIndex], int64(len(keys))), f.list.Judge(f.state.Model(), t.ID)
	defer current.Close()
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		for _, stored := range current.Prefix([]byte(key)) {
			if row := tuple.Fields(nil).Split(stored); !table.IsDeleted(t, row) && judge.Owns(row) {
				shown.Current = append(shown.Current, rowOf(t, row))
			}
		}
	}
	return shown
}

func rowOf(t *model.Table, row tuple.Fields) client.SubjectRow {
	system := row[len(t.Stored):]
	shown := client.SubjectRow{Delivery: uint64(system[table.Delivery].Int()), Values: map[string]json.RawMessage{}}
	for _, c := range t.Stored {
		shown.Values[c.Name] = value.AppendJSON(nil, c.Type, row[c.Slot])
	}
	if !system[table.Extra].IsNull() {
		shown.Undeclared = slices.Clone(system[table.Extra].Text())
	}
	return shown
}

// documentKeys walks their rows up to the documents that have had them, through every version of the rows on the way.
func (f *finding) documentKeys(d *model.Document) (keys []string) {
	for joined := range f.joinValues(d.Root) {
		keys = append(keys, value.DocumentKey(d.KeyColumns, []byte(joined)))
	}
	slices.Sort(keys)
	return keys
}

func (f *finding) joinValues(p *model.Place) map[string]bool {
	values := map[string]bool{}
	add := func(row tuple.Fields) {
		if row.Nulls(p.Own.Slots) < len(p.Own.Slots) {
			values[string(row.Pick(nil, p.Own.Slots))] = true
		}
	}
	for _, row := range f.rows[p.Table] {
		add(row)
	}
	for _, child := range p.Nest {
		below, stored := f.joinValues(child), f.state.Table(p.Table.ID)
		if len(below) == 0 {
			continue
		}
		if p.Table.View != nil { // which has no history
			parents := f.work.NewRows(p.Table, stored.Current, child.Above, int64(len(below)), p.Own.Slots)
			for joined := range below {
				for _, row := range parents.With([]byte(joined)) {
					add(row)
				}
			}
			parents.Close()
			continue
		}
		var joined []byte
		files, _ := catalog.SplitGroups(f.work.Expand(stored.History))
		for row := range (table.History{Work: f.work, Table: p.Table}).Where(files, child.Above.Slots, func(row tuple.Fields) bool {
			joined = row.Pick(joined[:0], child.Above.Slots)
			return below[string(joined)]
		}) {
			add(tuple.Fields(nil).Split(row))
		}
	}
	return values
}

// reads lists the entries of the audit log that have shown them, or may have. It leaves out the text of queries, which may name other people.
func (f *finding) reads(shown client.Subject, words *erased.Words) (reads []client.SubjectRead) {
	reads = []client.SubjectRead{}
	m := f.state.Model()
	isTheirTable := func(name string) bool {
		t, _ := m.Read(name)
		return t != nil && m.ComesFromSubjects(t)
	}
	var row tuple.Fields
	text := func(column string) string { return string(row[model.Audit.Column(column).Slot].Text()) }
	for stored := range (table.History{Work: f.work, Table: model.Audit}).All(f.work.Expand(f.state.Table(model.Audit.ID).History)) {
		row = row.Split(stored)
		read := client.SubjectRead{Action: text("action"), Object: text("object")}
		var mayHave bool
		switch read.Action {
		case "read":
			read.Certain = slices.Contains(shown.Documents[read.Object], text("detail"))
		case ShowAction:
			read.Certain = read.Object == shown.Subject && text("detail") == shown.Key
		case "sql":
			mayHave = slices.ContainsFunc(strings.Split(read.Object, ", "), isTheirTable)
			read.Certain = mayHave && words.Reveals([]byte(text("detail")))
		case "download":
			mayHave = slices.ContainsFunc(slices.Collect(maps.Keys(f.files)), func(id uint64) bool {
				return strings.HasPrefix(read.Object, fmt.Sprintf("/v1/deliveries/%d/", id))
			})
		default:
			mayHave = shown.Documents[read.Object] != nil
		}
		if read.Certain || mayHave {
			read.At, read.Times = time.UnixMicro(row[model.Audit.Column("at").Slot].Int()).UTC(), row[model.Audit.Column("times").Slot].Int()
			read.Who, read.Role = text("who"), model.Role(text("role"))
			reads = append(reads, read)
		}
	}
	slices.SortStableFunc(reads, func(a, b client.SubjectRead) int { return a.At.Compare(b.At) })
	return reads
}

// ShowAction is what the audit log calls a request for all that is held about someone.
const ShowAction = "show subject"
