package iceberg

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"dossier/catalog"
	"dossier/model"
	"dossier/model/tuple"
	"dossier/storage/codec"
	"dossier/storage/lake"
	"dossier/storage/table"
)

// runsKey, in a snapshot's summary, lists the records of its runs.
const runsKey = "dossier.runs"

// run is data files that are sorted by key and do not overlap, with the rows that have been deleted from them. Among a snapshot's runs,
// a key has at most one row that is not deleted. Data files have their keys in a first column, which no schema lists and so no reader shows.
//
// A run's record is a file of its own, since Iceberg's manifests have no place for keys and checksums. A run that has a record never changes.
type run struct {
	layout
	Files catalog.Run `json:"files"`
	Added origin      `json:"added"`
	// Deletes has one file for each data file that has lost rows, by that file's name.
	Deletes map[string]deleteFile `json:"deletes,omitempty"`

	// These are zero until the run is in a snapshot.
	DataManifest   manifest `json:"data_manifest"`
	DeleteManifest manifest `json:"delete_manifest,omitzero"`
	record         string
	// statistics describes, by name, the data files that no manifest has yet.
	statistics map[string]statistics
}

type layout struct {
	Columns []codec.Column `json:"columns"`
	Key     keying         `json:"key"`
}

// origin is the snapshot that first had a file.
type origin struct {
	Snapshot int64 `json:"snapshot"`
	Sequence int64 `json:"sequence"`
}

func (c contents) layout() layout {
	l := layout{Key: c.Key}
	for _, column := range c.Columns {
		l.Columns = append(l.Columns, codec.Column{Name: column.Name, ID: column.Field, Type: column.Type})
	}
	return l
}

func liveRows(runs ...*run) (rows int64) {
	for _, r := range runs {
		stored, _ := catalog.Totals(r.Files)
		rows += stored
		for _, d := range r.Deletes {
			rows -= d.Rows
		}
	}
	return rows
}

// writeRecord compresses it with gzip, for the checksum that that has.
func (w *warehouse) writeRecord(r *run) {
	var content bytes.Buffer
	out := gzip.NewWriter(&content)
	w.work.Failed(errors.Join(json.NewEncoder(out).Encode(r), out.Close()))
	r.record = strings.TrimPrefix(w.write(w.metadataFolder(), ".run.json.gz", content.Bytes()).Name, w.metadataFolder()+"/")
}

func (w *warehouse) readRecord(record string) (*run, error) {
	r, name := &run{record: record}, w.metadataFolder()+"/"+record
	content, err := w.read(name)
	if err != nil {
		return nil, err
	}
	in, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = io.ReadAll(in)
	}
	if err != nil || json.Unmarshal(content, r) != nil {
		return nil, lake.Damaged(catalog.File{Name: name}, "it is not the record that was written")
	}
	return r, nil
}

func (s *snapshot) records() []string { return strings.Fields(s.Summary[runsKey]) }

func (w *warehouse) runsOf(s *snapshot) (runs []*run) {
	for _, record := range s.records() {
		if r, err := w.readRecord(record); !w.work.Failed(err) {
			runs = append(runs, r)
		}
	}
	return runs
}

// runWriter writes a run, and takes each file's statistics.
type runWriter struct {
	run     *run
	work    *table.Workspace
	out     *table.Writer
	current *gauge
	fields  tuple.Fields
	lastKey []byte
}

func (w *warehouse) newRunWriter(l layout) *runWriter {
	columns := []codec.Column{codec.KeyColumn}
	for _, c := range l.Columns {
		if c.Type.Kind == model.JSON {
			c.Type.Kind = model.Text
		}
		columns = append(columns, c)
	}
	return &runWriter{
		run: &run{layout: l, statistics: map[string]statistics{}}, current: newGauge(l.Columns),
		work: w.work, out: w.work.NewWriter(table.ReplicaLayout(w.dataFolder(), columns)),
	}
}

func (w *runWriter) add(key, row []byte) {
	if w.lastKey != nil && bytes.Compare(key, w.lastKey) <= 0 {
		w.work.Failed(errors.New("the rows for Iceberg are not in the order of their keys"))
	}
	w.lastKey, w.fields = append(w.lastKey[:0], key...), w.fields.Split(row)
	w.current.add(w.fields)
	w.out.Add(key, row)
	w.noteFiles(w.out.Finished())
}

func (w *runWriter) noteFiles(files []catalog.File) {
	if len(files) > len(w.run.Files) {
		w.run.Files = files
		w.run.statistics[files[len(files)-1].Name] = w.current.statistics()
		w.current = newGauge(w.run.Columns)
	}
}

func (w *runWriter) close() *run {
	w.noteFiles(w.out.Close())
	return w.run
}
