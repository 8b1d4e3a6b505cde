package convert

import (
	"bytes"

	"dossier/catalog"
	"dossier/ingest/event"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/model/value"
	"dossier/storage/table"
)

// Departed returns the record that a row had under its old key, given the create event that has moved it to a new one.
// It is nil unless the stored row under the old key was deleted at the same source time as that event.
func (j Job) Departed(w *table.Workspace, t *model.Table, stored catalog.Runs, e *event.Event, oldKey []byte) []byte {
	r, problem := event.NewDecoder(t, t.From, j.Limits).KeyRow(e, oldKey)
	if problem != nil {
		return nil
	}
	builder := j.newEventBuilder(t, catalog.Input{})
	key, _, problem := builder.buildEvent(r, 0)
	if problem != nil {
		return nil
	}
	rows := w.NewKeyCursor(t, stored, 1)
	defer rows.Close()
	at, state := t.Carrier(model.CarriesSourceAt).Slot, t.Carrier(model.CarriesState)
	for _, row := range rows.Prefix(key) {
		if fields := tuple.Fields(nil).Split(row); table.IsDeleted(t, fields) && bytes.Equal(fields[at], builder.fields[at]) {
			return value.AppendText(nil, state.Type, fields[state.Slot])
		}
	}
	return nil
}
