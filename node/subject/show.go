package subject

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/ledger"
	"dossier/storage/table"
)

// mostRows bounds the memory of one answer.
const mostRows = 200_000

func (f *Finding) deliveries(files catalog.Origins) (found []client.SubjectDelivery) {
	found = []client.SubjectDelivery{}
	var d *catalog.Delivery
	inOrder := func(a, b catalog.Origin) int { return cmp.Or(cmp.Compare(a.Delivery, b.Delivery), a.Part-b.Part) }
	for _, file := range slices.SortedFunc(maps.Keys(files), inOrder) {
		if d == nil || d.ID != file.Delivery {
			d = f.state.Delivery(file.Delivery)
		}
		if d == nil {
			d = ledger.Reader{Work: f.work, Archive: f.state.Archive()}.Delivery(file.Delivery)
		}
		if d == nil { // its record was given up
			found = append(found, client.SubjectDelivery{ID: file.Delivery})
			continue
		}
		part := d.Parts[file.Part]
		found = append(found, client.SubjectDelivery{
			ID: d.ID, AcceptedAt: d.AcceptedAt, Status: d.Status, From: cmp.Or(d.Sender, d.Source, d.By),
			File: part.Name, Table: part.TableName, Removed: part.Kept().Gone,
		})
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
		f := svc.find(w, s, false, math.MaxInt, people)
		preview.Files = f.deliveries(f.originals())
		preview.Held += len(svc.sharingWithHeld(w, s, people))
		for _, i := range svc.unknown(w, s, people) {
			preview.Unknown = append(preview.Unknown, people.numbers[i])
		}
		for _, t := range s.Model().SubjectTables() {
			affected := client.ErasedTable{Table: t.Name, Rows: int64(len(f.rows[t])), RowsGo: t.HasPIIKey()}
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

// originals makes the search that an erasure does, which also finds files that have brought no rows.
func (f *Finding) originals() catalog.Origins {
	search, files := f.Search(), catalog.Origins{}
	for d := range f.state.AllRecords(search.Archive.Before(math.MaxUint64)) {
		search.Delivery(d)
	}
	for d := range f.state.AllRecords(search.Archive.Before(math.MaxUint64)) {
		for i, part := range d.Parts {
			if search.Holding[part.SHA256] {
				files[catalog.Origin{Delivery: d.ID, Part: i}] = nil
			}
		}
	}
	return files
}

// Show gives all that is held about one person.
func (svc *Service) Show(ctx context.Context, s *state.State, people *People) (client.Subject, error) {
	shown := client.Subject{
		Subject: people.Subject.Name, Key: people.Keys[0], At: time.Now().UTC(), Hold: s.Holds.Get(state.HoldKey(people.Subject.Name, people.Keys[0])),
		Tables: []client.SubjectTable{}, Documents: map[string][]string{},
	}
	shown.Erased = svc.Erased(s).Has(people.hash(0))
	err := svc.Files.Read(ctx, func(w *table.Workspace) {
		f := svc.find(w, s, true, mostRows, people)
		for _, t := range s.Model().SubjectTables() {
			if f.rows[t] != nil {
				shown.Tables = append(shown.Tables, f.table(t))
			}
		}
		shown.Documents, shown.Deliveries, shown.Reads = f.documents(), f.deliveries(f.files), f.reads()
	})
	return shown, err
}

func (f *Finding) table(t *model.Table) client.SubjectTable {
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
