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

// Departed gives the record that an event's row had under its old key. It is nil unless that key's last event is the delete of the same moment.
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
	rows, at, state := w.NewKeyCursor(t, stored, 1), t.Carrier(model.CarriesSourceAt).Slot, t.Carrier(model.CarriesState)
	defer rows.Close()
	for _, row := range rows.Prefix(key) {
		if fields := tuple.Fields(nil).Split(row); table.IsDeleted(t, fields) && bytes.Equal(fields[at], builder.fields[at]) {
			return value.AppendText(nil, state.Type, fields[state.Slot])
		}
	}
	return nil
}
