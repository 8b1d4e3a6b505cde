package iceberg

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"dossier/catalog"
	"dossier/storage/lake"
)

const (
	metadataExtension = ".metadata.json"
	// So many earlier metadata files stay, for a reader that has just been given the name of one.
	earlierMetadata  = 10
	contentsProperty = "dossier.contents"
	mainBranch       = "main"
)

// metadata is a table's metadata file, as the Iceberg specification has it for format 2.
type metadata struct {
	Format       int               `json:"format-version"`
	UUID         string            `json:"table-uuid"`
	Location     string            `json:"location"`
	LastSequence int64             `json:"last-sequence-number"`
	UpdatedAt    int64             `json:"last-updated-ms"`
	LastField    int               `json:"last-column-id"`
	Schemas      []*iceberg.Schema `json:"schemas"`
	Schema       int               `json:"current-schema-id"`

	// A table has no partitions and declares no order, which takes these fields to say.
	Specs         json.RawMessage `json:"partition-specs"`
	Spec          int             `json:"default-spec-id"`
	LastPartition int             `json:"last-partition-id"`
	Orders        json.RawMessage `json:"sort-orders"`
	Order         int             `json:"default-sort-order-id"`

	Properties map[string]string `json:"properties"`
	Current    int64             `json:"current-snapshot-id"`
	Snapshots  []*snapshot       `json:"snapshots"`
	Refs       map[string]ref    `json:"refs"`
	// SnapshotLog has the latest snapshots without a gap, since a reader finds the one of a given time there.
	SnapshotLog []snapshotEntry `json:"snapshot-log"`
	MetadataLog []metadataEntry `json:"metadata-log,omitempty"`

	// contents is stored as a property.
	contents contents
	// stored is the file that it was read from, or last written to.
	stored metadataEntry
}

type snapshot struct {
	ID           int64             `json:"snapshot-id"`
	Parent       *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	At           int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	Schema       int               `json:"schema-id"`
}

type ref struct {
	Snapshot int64  `json:"snapshot-id"`
	Type     string `json:"type"`
}

type snapshotEntry struct {
	Snapshot int64 `json:"snapshot-id"`
	At       int64 `json:"timestamp-ms"`
}

type metadataEntry struct {
	File string `json:"metadata-file"`
	At   int64  `json:"timestamp-ms"`
}

func newMetadata(location string) *metadata {
	return &metadata{
		Format: 2, UUID: uuid.NewString(), Location: location, Refs: map[string]ref{},
		Specs: json.RawMessage(`[{"spec-id":0,"fields":[]}]`), LastPartition: iceberg.PartitionDataIDStart - 1,
		Orders: json.RawMessage(`[{"order-id":0,"fields":[]}]`),
		// Without gc.enabled, Spark and Hive refuse to expire snapshots or to remove files.
		Properties: map[string]string{"gc.enabled": "false"},
	}
}

func parseMetadata(name string, content []byte) (*metadata, error) {
	m := &metadata{}
	err := json.Unmarshal(content, m)
	if err == nil {
		err = json.Unmarshal([]byte(m.Properties[contentsProperty]), &m.contents)
	}
	if err != nil {
		return nil, lake.Damaged(catalog.File{Name: name}, "it is not the metadata that was written")
	}
	return m, nil
}

func (w *warehouse) readMetadata(name string) (*metadata, error) {
	content, err := w.read(name)
	if err != nil {
		return nil, err
	}
	m, err := parseMetadata(name, content)
	if err == nil {
		m.stored = metadataEntry{w.uri(name), m.UpdatedAt}
	}
	return m, err
}

func (w *warehouse) writeMetadata(m *metadata) (name string) {
	if m.stored.File != "" {
		m.MetadataLog = append(m.MetadataLog[max(0, len(m.MetadataLog)+1-earlierMetadata):], m.stored)
	}
	held, _ := json.Marshal(m.contents) // it is plain data
	m.Properties[contentsProperty] = string(held)
	content, err := json.Marshal(m)
	w.work.Failed(err)
	name = w.write(w.metadataFolder(), fmt.Sprint(".", m.UpdatedAt, metadataExtension), content).Name
	m.stored = metadataEntry{w.uri(name), m.UpdatedAt}
	return name
}

// snapshot finds one by its ID, or gives nil.
func (m *metadata) snapshot(id int64) *snapshot {
	if i := slices.IndexFunc(m.Snapshots, func(s *snapshot) bool { return s.ID == id }); i >= 0 {
		return m.Snapshots[i]
	}
	return nil
}

// addSnapshot makes a new snapshot the current one. Its time is that of the moment which it shows, and above every earlier one.
func (m *metadata) addSnapshot(operation string, at int64) *snapshot {
	m.LastSequence++
	s := &snapshot{
		ID: 1 + rand.Int64N(math.MaxInt64), Sequence: m.LastSequence, At: at, Schema: m.Schema,
		Summary: map[string]string{"operation": operation},
	}
	if parent := m.snapshot(m.Current); parent != nil {
		s.Parent, s.At = &parent.ID, max(at, parent.At+1)
	}
	m.Current, m.UpdatedAt = s.ID, max(m.UpdatedAt, s.At)
	m.Snapshots = append(m.Snapshots, s)
	m.SnapshotLog = append(m.SnapshotLog, snapshotEntry{s.ID, s.At})
	m.Refs[mainBranch] = ref{s.ID, "branch"}
	return s
}

// removeSnapshots also removes their tags, and the schemas that only they had.
func (m *metadata) removeSnapshots(goes func(*snapshot) bool) (removed bool) {
	before := len(m.Snapshots)
	m.Snapshots = slices.DeleteFunc(m.Snapshots, goes)
	stays, schemas := map[int64]bool{}, map[int]bool{m.Schema: true}
	for _, s := range m.Snapshots {
		stays[s.ID], schemas[s.Schema] = true, true
	}
	for name, r := range m.Refs {
		if !stays[r.Snapshot] {
			delete(m.Refs, name)
		}
	}
	first := len(m.SnapshotLog)
	for first > 0 && stays[m.SnapshotLog[first-1].Snapshot] {
		first--
	}
	m.SnapshotLog = m.SnapshotLog[first:]
	m.Schemas = slices.DeleteFunc(m.Schemas, func(s *iceberg.Schema) bool { return !schemas[s.ID] })
	return len(m.Snapshots) < before
}

func (m *metadata) schema(id int) *iceberg.Schema {
	return m.Schemas[slices.IndexFunc(m.Schemas, func(s *iceberg.Schema) bool { return s.ID == id })]
}

// useColumns makes the columns the current schema, and reports whether that is a new one.
func (m *metadata) useColumns(columns []column) bool {
	var fields []iceberg.NestedField
	for _, c := range columns {
		fields = append(fields, iceberg.NestedField{ID: c.Field, Name: c.Name, Type: typeOf(c.Type)})
	}
	schema := iceberg.NewSchema(m.Schema+1, fields...)
	if len(m.Schemas) > 0 && m.schema(m.Schema).Equals(schema) {
		return false
	}
	m.Schemas = append(m.Schemas, schema)
	m.Schema = schema.ID
	return true
}
