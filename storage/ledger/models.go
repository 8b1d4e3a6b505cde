package ledger

import (
	"encoding/binary"
	"encoding/json"
	"iter"

	"dossier/catalog"
	"dossier/storage/table"
)

func modelKey(version uint64) []byte { return binary.BigEndian.AppendUint64(nil, version) }

// WriteModels takes versions of the model, in order.
func WriteModels(w *table.Workspace, versions []*catalog.ModelVersion) catalog.Run {
	out := w.NewWriter(table.IndexLayout(nil, catalog.ModelsIndex))
	for _, version := range versions {
		text, _ := json.Marshal(version)
		out.Add(modelKey(version.Version), text)
	}
	return out.Close()
}

// Models yields the archived versions from one up to another, in order.
func (r Reader) Models(from, to uint64) iter.Seq[*catalog.ModelVersion] {
	return func(yield func(*catalog.ModelVersion) bool) {
		rows := r.Work.NewCursor(r.Archive.Indexes[catalog.ModelsIndex], 1)
		defer rows.Close()
		for more := rows.Seek(modelKey(from)); more && binary.BigEndian.Uint64(rows.Key()) < to; more = rows.Next() {
			var version catalog.ModelVersion
			if r.Work.Failed(json.Unmarshal(rows.Row(), &version)) || !yield(&version) {
				return
			}
		}
	}
}
