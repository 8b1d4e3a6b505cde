package iceberg

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"dossier/catalog"
)

// removedKey, in a snapshot's summary, names the manifest of the data files that it has removed, which readers of changes need.
const removedKey = "dossier.removed"

// manifest is what a manifest list says of one of Iceberg's manifests. A run has one for its data files, and one for its deletes.
type manifest struct {
	Name          string                  `json:"name"`
	Bytes         int64                   `json:"bytes"`
	Content       iceberg.ManifestContent `json:"content"`
	Added         origin                  `json:"added"`
	LeastSequence int64                   `json:"least_sequence"`
	// Files and Rows count its entries by their status.
	Files [3]int32 `json:"files"`
	Rows  [3]int64 `json:"rows"`
}

type entry struct {
	file    iceberg.DataFile
	added   origin
	removed bool
}

func (s *snapshot) origin() origin { return origin{s.ID, s.Sequence} }

func (w *warehouse) describe(content iceberg.ManifestEntryContent, file catalog.File, s statistics) iceberg.DataFile {
	// It fails only on an empty name or a negative count.
	b, _ := iceberg.NewDataFileBuilder(*iceberg.UnpartitionedSpec, content, w.uri(file.Name), iceberg.ParquetFile, nil, nil, nil, file.Rows, file.Bytes)
	return b.ValueCounts(s.values).NullValueCounts(s.nulls).LowerBoundValues(s.lower).UpperBoundValues(s.upper).Build()
}

func (w *writer) writeManifest(s *snapshot, content iceberg.ManifestContent, entries []entry) manifest {
	var encoded bytes.Buffer
	m := manifest{Content: content, Added: s.origin(), LeastSequence: s.Sequence}
	out, err := iceberg.NewManifestWriter(2, &encoded, *iceberg.UnpartitionedSpec, w.meta.schema(s.Schema), s.ID, iceberg.WithManifestWriterContent(content))
	if len(entries) == 0 || w.work.Failed(err) {
		return manifest{}
	}
	for _, e := range entries {
		status, write := iceberg.EntryStatusEXISTING, out.Existing
		if e.removed {
			status, write = iceberg.EntryStatusDELETED, out.Delete
		} else if e.added == s.origin() {
			status, write = iceberg.EntryStatusADDED, out.Add
		}
		w.work.Failed(write(iceberg.NewManifestEntry(status, &e.added.Snapshot, &e.added.Sequence, &e.added.Sequence, e.file)))
		m.Files[status]++
		m.Rows[status] += e.file.Count()
		m.LeastSequence = min(m.LeastSequence, e.added.Sequence)
	}
	w.work.Failed(out.Close())
	file := w.write(w.metadataFolder(), ".manifest.avro", encoded.Bytes())
	m.Name, m.Bytes = file.Name, file.Bytes
	return m
}

func (w *warehouse) listed(m manifest) iceberg.ManifestFile {
	return iceberg.NewManifestFile(2, w.uri(m.Name), m.Bytes, 0, m.Added.Snapshot).Content(m.Content).SequenceNum(m.Added.Sequence, m.LeastSequence).
		ExistingFiles(m.Files[iceberg.EntryStatusEXISTING]).ExistingRows(m.Rows[iceberg.EntryStatusEXISTING]).
		AddedFiles(m.Files[iceberg.EntryStatusADDED]).AddedRows(m.Rows[iceberg.EntryStatusADDED]).
		DeletedFiles(m.Files[iceberg.EntryStatusDELETED]).DeletedRows(m.Rows[iceberg.EntryStatusDELETED]).Build()
}

// readStatistics gives those of a run's data files, by name.
func (w *warehouse) readStatistics(r *run) map[string]statistics {
	all := map[string]statistics{}
	content, err := w.read(r.DataManifest.Name)
	if w.work.Failed(err) {
		return all
	}
	entries, err := iceberg.ReadManifest(w.listed(r.DataManifest), bytes.NewReader(content), true)
	w.work.Failed(err)
	for _, e := range entries {
		f := e.DataFile()
		all[strings.TrimPrefix(f.FilePath(), w.uri(""))] = statistics{f.ValueCounts(), f.NullValueCounts(), f.LowerBoundValues(), f.UpperBoundValues()}
	}
	return all
}

// complete writes the manifests and the record that a run lacks.
func (w *writer) complete(s *snapshot, r *run) {
	if r.record != "" {
		return
	}
	r.Added = cmp.Or(r.Added, s.origin())
	var data, deletes []entry
	for _, file := range r.Files {
		if r.DataManifest.Name == "" {
			data = append(data, entry{file: w.describe(iceberg.EntryContentData, file, r.statistics[file.Name]), added: r.Added})
		}
		if d, found := r.Deletes[file.Name]; found {
			d.Added = cmp.Or(d.Added, s.origin())
			r.Deletes[file.Name] = d
			// Equal bounds tell readers which data file it is for.
			target := map[int][]byte{pathField: []byte(w.uri(file.Name))}
			deletes = append(deletes, entry{file: w.describe(iceberg.EntryContentPosDeletes, d.File, statistics{lower: target, upper: target}), added: d.Added})
		}
	}
	r.DataManifest = cmp.Or(r.DataManifest, w.writeManifest(s, iceberg.ManifestContentData, data))
	r.DeleteManifest = w.writeManifest(s, iceberg.ManifestContentDeletes, deletes)
	r.statistics = nil
	w.writeRecord(r)
}

// writeSnapshot gives a snapshot its runs. Before are those of its parent.
func (w *writer) writeSnapshot(s *snapshot, runs, before []*run) {
	var manifests []manifest
	var records []string
	for _, r := range runs {
		w.complete(s, r)
		manifests, records = append(manifests, r.DataManifest, r.DeleteManifest), append(records, r.record)
	}
	var removed []entry
	for _, r := range before {
		if !slices.ContainsFunc(runs, func(kept *run) bool { return kept.DataManifest == r.DataManifest }) {
			for _, file := range r.Files {
				removed = append(removed, entry{w.describe(iceberg.EntryContentData, file, statistics{}), r.Added, true})
			}
		}
	}
	removals := w.writeManifest(s, iceberg.ManifestContentData, removed)
	var list []iceberg.ManifestFile
	for _, m := range append(manifests, removals) {
		if m.Name != "" {
			list = append(list, w.listed(m))
		}
	}
	var encoded bytes.Buffer
	w.work.Failed(iceberg.WriteManifestList(2, &encoded, s.ID, s.Parent, &s.Sequence, 0, list))
	s.ManifestList = w.uri(w.write(w.metadataFolder(), ".snapshot.avro", encoded.Bytes()).Name)
	s.Summary[runsKey], s.Summary[removedKey] = strings.Join(records, " "), removals.Name
	if removals.Name == "" {
		delete(s.Summary, removedKey)
	}
	summarise(s, runs)
}

// summarise adds the totals from which engines plan their joins.
func summarise(s *snapshot, runs []*run) {
	var rows, size, files, deleteFiles int64
	for _, r := range runs {
		runRows, runSize := catalog.Totals(r.Files)
		rows, size, files, deleteFiles = rows+runRows, size+runSize, files+int64(len(r.Files)), deleteFiles+int64(len(r.Deletes))
		for _, d := range r.Deletes {
			size += d.Bytes
		}
	}
	for name, total := range map[string]int64{
		"total-records": rows, "total-files-size": size, "total-data-files": files,
		"total-delete-files": deleteFiles, "total-position-deletes": rows - liveRows(runs...), "total-equality-deletes": 0,
	} {
		s.Summary[name] = fmt.Sprint(total)
	}
}
