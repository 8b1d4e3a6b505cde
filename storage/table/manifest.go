package table

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"

	"dossier/catalog"
	"dossier/model"
	"dossier/storage/codec"
	"dossier/storage/lake"
)

// A manifest stands in the state for many files, so it keeps only this many of their samples.
const manifestSamples = 256

type manifest struct {
	Format int            `json:"format"`
	Files  []catalog.File `json:"files"`
}

// WriteManifest writes a list of a table's history files, and returns one File that stands for them all. A nil table is the ledger.
func (w *Workspace) WriteManifest(t *model.Table, files []catalog.File) catalog.File {
	// Spark and Hive pass over a folder that starts with an underscore.
	return w.writeManifest(folderOf(catalog.HistoryZone, t)+"/_bundles", w.Expand(files))
}

// RewriteManifest writes a manifest that can replace another.
func (w *Workspace) RewriteManifest(old catalog.File, files []catalog.File) catalog.File {
	return w.writeManifest(path.Dir(old.Name), files)
}

func (w *Workspace) writeManifest(folder string, files []catalog.File) catalog.File {
	text, _ := json.Marshal(manifest{catalog.ManifestFormat.Under(w.StateVersion), files})
	local, err := w.TempFile()
	if err == nil {
		_, err = local.Write(text)
		err = errors.Join(err, local.Close())
	}
	if w.Failed(err) {
		return catalog.File{}
	}
	all := catalog.File{Name: catalog.NewFileName(folder, w.fence, ".json"), Lists: len(files), Low: files[0].Low}
	all.Rows, all.Bytes = catalog.Totals(files)
	all.Groups = all.Rows - catalog.RowsReceived(files)
	all.Checksum = fmt.Sprintf("%08x", crc32.Checksum(text, codec.Castagnoli))
	var samples [][]byte
	for _, file := range files {
		all.Low = slices.MinFunc([][]byte{all.Low, file.Low}, bytes.Compare)
		all.High = slices.MaxFunc([][]byte{all.High, file.High}, bytes.Compare)
		samples = append(samples, file.Samples...)
	}
	slices.SortFunc(samples, bytes.Compare)
	for i := range min(len(samples), manifestSamples) {
		all.Samples = append(all.Samples, samples[i*len(samples)/min(len(samples), manifestSamples)])
	}
	w.Failed(w.Lake.Put(w.Context(), all.Name, local.Name()))
	return all
}

// Expand replaces each manifest with the files that it lists.
func (w *Workspace) Expand(files []catalog.File) (plain []catalog.File) {
	for _, file := range files {
		if file.Lists == 0 {
			plain = append(plain, file)
			continue
		}
		listed, err := w.ReadManifest(w.Context(), file)
		w.failedReading(file.Name, err)
		plain = append(plain, listed...)
	}
	return plain
}

// ReadManifest gives the files that one manifest lists.
func (f *Files) ReadManifest(ctx context.Context, file catalog.File) ([]catalog.File, error) {
	local, err := f.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer local.Close()
	var listed manifest
	err = json.NewDecoder(local).Decode(&listed)
	if newer := catalog.ManifestFormat.Check(file.Name, listed.Format); newer != nil {
		return nil, newer
	}
	if rows, size := catalog.Totals(listed.Files); err != nil || len(listed.Files) != file.Lists || rows != file.Rows || size != file.Bytes {
		return nil, lake.Damaged(file, "it does not list the %d files that the catalog says", file.Lists)
	}
	return listed.Files, nil
}

// ExpandManifests adds to some files, by name, those that their manifests list.
func (f *Files) ExpandManifests(ctx context.Context, listed map[string]catalog.File) (map[string]catalog.File, error) {
	return listed, f.Read(ctx, func(work *Workspace) {
		for _, file := range work.Expand(slices.Collect(maps.Values(listed))) {
			listed[file.Name] = file
		}
	})
}
