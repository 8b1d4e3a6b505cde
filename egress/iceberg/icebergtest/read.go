// Package icebergtest reads Iceberg tables in a folder as the specification says to, and shares no code with the replica that writes them.
package icebergtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"
)

// Metadata is the part of a table's metadata that a reader needs.
type Metadata struct {
	Location  string
	Current   int64 `json:"current-snapshot-id"`
	Schemas   []*iceberg.Schema
	Snapshots []Snapshot
	Refs      map[string]struct {
		Snapshot int64 `json:"snapshot-id"`
	}
}

// Snapshot is one of a table's.
type Snapshot struct {
	ID           int64  `json:"snapshot-id"`
	Schema       int    `json:"schema-id"`
	ManifestList string `json:"manifest-list"`
	Summary      map[string]string
}

// Row has the values that are not null, by column. They are as Parquet stores them, so a decimal or a date is an integer.
type Row map[string]string

func read(uri string) ([]byte, error) { return os.ReadFile(strings.TrimPrefix(uri, "file://")) }

// Open reads a metadata file.
func Open(uri string) (m Metadata, err error) {
	content, err := read(uri)
	if err == nil {
		err = json.Unmarshal(content, &m)
	}
	return m, err
}

// Rows gives the live rows of a snapshot, in no set order.
func (m Metadata) Rows(id int64) (rows []Row, _ error) {
	i := slices.IndexFunc(m.Snapshots, func(s Snapshot) bool { return s.ID == id })
	if i < 0 {
		return nil, fmt.Errorf("there is no snapshot %d", id)
	}
	schema := m.Schemas[slices.IndexFunc(m.Schemas, func(s *iceberg.Schema) bool { return s.ID == m.Snapshots[i].Schema })]
	entries, err := entriesOf(m.Snapshots[i])
	if err != nil {
		return nil, err
	}
	deletedAt := map[string]int64{}
	for _, e := range entries[iceberg.EntryContentPosDeletes] {
		deletes, err := readEntry(e, iceberg.PositionalDeleteSchema)
		if err != nil {
			return nil, err
		}
		for _, row := range deletes {
			deletedAt[row["file_path"]+" "+row["pos"]] = e.SequenceNum()
		}
	}
	for _, e := range entries[iceberg.EntryContentData] {
		stored, err := readEntry(e, schema)
		if err != nil {
			return nil, err
		}
		for position, row := range stored {
			if deletedAt[fmt.Sprint(e.DataFile().FilePath(), " ", position)] < e.SequenceNum() {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

// Text gives some columns of a snapshot's rows, with commas between the values and spaces between the sorted rows.
func (m Metadata) Text(id int64, columns ...string) (string, error) {
	rows, err := m.Rows(id)
	var lines []string
	for _, row := range rows {
		var values []string
		for _, name := range columns {
			values = append(values, cmp.Or(row[name], "null"))
		}
		lines = append(lines, strings.Join(values, ","))
	}
	slices.Sort(lines)
	return strings.Join(lines, " "), err
}

func entriesOf(s Snapshot) (map[iceberg.ManifestEntryContent][]iceberg.ManifestEntry, error) {
	content, err := read(s.ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := iceberg.ReadManifestList(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	all := map[iceberg.ManifestEntryContent][]iceberg.ManifestEntry{}
	for _, manifest := range manifests {
		if content, err = read(manifest.FilePath()); err != nil {
			return nil, err
		}
		entries, err := iceberg.ReadManifest(manifest, bytes.NewReader(content), true)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			all[e.DataFile().ContentType()] = append(all[e.DataFile().ContentType()], e)
		}
	}
	if all[iceberg.EntryContentEqDeletes] != nil {
		return nil, errors.New("it has equality deletes")
	}
	return all, nil
}

func readEntry(e iceberg.ManifestEntry, schema *iceberg.Schema) ([]Row, error) {
	content, err := read(e.DataFile().FilePath())
	if err != nil {
		return nil, err
	}
	rows, err := readParquet(content, func(c *parquet.Column) string { name, _ := schema.FindColumnName(c.ID()); return name })
	if err == nil && (int64(len(rows)) != e.DataFile().Count() || int64(len(content)) != e.DataFile().FileSizeBytes()) {
		err = fmt.Errorf("%s is not as its manifest says", e.DataFile().FilePath())
	}
	return rows, err
}

// readParquet leaves out the columns that are given no name.
func readParquet(content []byte, nameOf func(*parquet.Column) string) (rows []Row, _ error) {
	file, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	in, buffer := parquet.NewReader(file), make([]parquet.Row, 100)
	defer in.Close()
	for err == nil {
		var n int
		n, err = in.ReadRows(buffer)
		for _, values := range buffer[:n] {
			row := Row{}
			for _, value := range values {
				if name := nameOf(file.Root().Columns()[value.Column()]); name != "" && !value.IsNull() {
					row[name] = value.String()
				}
			}
			rows = append(rows, row)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

// Holding lists the files below a folder that have the text once they are decoded, whether any snapshot lists them or not.
func Holding(folder, text string) (names []string, _ error) {
	err := filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := decode(name)
		if strings.Contains(content, text) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func decode(name string) (string, error) {
	content, err := os.ReadFile(name)
	switch {
	case err != nil:
		return "", err
	case strings.HasSuffix(name, ".parquet"):
		rows, err := readParquet(content, (*parquet.Column).Name)
		return fmt.Sprint(rows), err
	case strings.HasSuffix(name, ".manifest.avro"):
		return decodeManifest(content)
	}
	return string(content), nil
}

// decodeManifest gives its bounds, which are values of rows.
func decodeManifest(content []byte) (string, error) {
	var bounds strings.Builder
	var err error
	for _, kind := range []iceberg.ManifestContent{iceberg.ManifestContentData, iceberg.ManifestContentDeletes} {
		var entries []iceberg.ManifestEntry
		if entries, err = iceberg.ReadManifest(iceberg.NewManifestFile(2, "", 0, 0, 0).Content(kind).Build(), bytes.NewReader(content), false); err != nil {
			continue
		}
		for _, e := range entries {
			for _, side := range []map[int][]byte{e.DataFile().LowerBoundValues(), e.DataFile().UpperBoundValues()} {
				for _, bound := range side {
					bounds.Write(bound)
				}
			}
		}
		break
	}
	return bounds.String(), err
}
