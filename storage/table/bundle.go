package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dossier/catalog"
	"dossier/model"
)

// A bundle stands in the state for many files, so it keeps only this many of their samples.
const bundleSamples = 256

type bundle struct {
	Format int            `json:"format"`
	Files  []catalog.File `json:"files"`
}

// Bundle writes a list of a table's history files, and returns one File that stands for them all. A nil table is the ledger.
func (w *Workspace) Bundle(t *model.Table, files []catalog.File) catalog.File {
	files = w.Unbundle(files)
	local, err := w.TempFile()
	if w.Failed(err) || w.Failed(errors.Join(json.NewEncoder(local).Encode(bundle{catalog.BundleFormat.Under(w.StateVersion), files}), local.Close())) {
		return catalog.File{}
	}
	// Spark and Hive pass over a folder that starts with an underscore.
	all := catalog.File{Name: catalog.NewFileName(folderOf(catalog.HistoryZone, t)+"/_bundles", w.fence, ".json"), Lists: len(files), Low: files[0].Low}
	all.Rows, all.Bytes = catalog.Totals(files)
	var samples [][]byte
	for _, file := range files {
		all.Low, all.High = slices.MinFunc([][]byte{all.Low, file.Low}, bytes.Compare), slices.MaxFunc([][]byte{all.High, file.High}, bytes.Compare)
		samples = append(samples, file.Samples...)
	}
	slices.SortFunc(samples, bytes.Compare)
	for i := range min(len(samples), bundleSamples) {
		all.Samples = append(all.Samples, samples[i*len(samples)/min(len(samples), bundleSamples)])
	}
	w.Failed(w.Lake.Put(w.ctx, all.Name, local.Name()))
	return all
}

// Unbundle puts in each bundle's place the files that it lists.
func (w *Workspace) Unbundle(files []catalog.File) (plain []catalog.File) {
	for _, file := range files {
		if file.Lists == 0 {
			plain = append(plain, file)
			continue
		}
		var listed bundle
		local, err := w.Lake.Open(w.ctx, file.Name)
		if err == nil {
			err = errors.Join(json.NewDecoder(local).Decode(&listed), local.Close())
		}
		err = cmp.Or(err, catalog.BundleFormat.Check("it", listed.Format))
		if err == nil && len(listed.Files) != file.Lists {
			err = fmt.Errorf("it lists %d files, and the catalog says %d", len(listed.Files), file.Lists)
		}
		w.failedReading(file.Name, err)
		plain = append(plain, listed.Files...)
	}
	return plain
}

// Unbundled adds to some files, by name, those that their bundles list.
func (f *Files) Unbundled(ctx context.Context, listed map[string]catalog.File) (map[string]catalog.File, error) {
	return listed, f.Read(ctx, func(work *Workspace) {
		for _, file := range work.Unbundle(slices.Collect(maps.Values(listed))) {
			listed[file.Name] = file
		}
	})
}
