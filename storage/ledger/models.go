package ledger

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"maps"
	"math"
	"slices"

	"dossier/catalog"
	"dossier/model"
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

// AppliedSince gives a function that lists the models applied from a version on, oldest first: those of the archive, and the state's recent ones.
// It reads each archived model once.
func (r Reader) AppliedSince(recent iter.Seq[*catalog.ModelVersion]) func(version uint64) []*model.Model {
	known, from := map[uint64]*model.Model{}, uint64(math.MaxUint64)
	return func(version uint64) (models []*model.Model) {
		if version < from {
			for _, stored := range slices.AppendSeq(slices.Collect(r.Models(version, from)), recent) {
				if stored.Status == catalog.Applied {
					known[stored.Version] = stored.Model
				}
			}
			from = version
		}
		for _, number := range slices.Sorted(maps.Keys(known)) {
			if number >= version {
				models = append(models, known[number])
			}
		}
		return models
	}
}
