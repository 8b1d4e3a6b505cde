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
	"strings"

	"dossier/catalog"
	"dossier/storage/codec"
	"dossier/storage/lake"
)

// A manifest is a file that lists other files, so that the state need not. Its catalog.File may stand wherever theirs would:
// in a run, a table's history, a change or a task. Cursors and scans expand it, and any other reader calls Expand or ExpandRuns.
//
// Invariants:
//   - A manifest lists no manifest, so one read finds all its files.
//   - Its record has the totals and bounds of its files, which is all that the planner needs.
//   - Its files keep their order. Those of a run therefore still make a run.
type manifest struct {
	Format int            `json:"format"`
	Files  []catalog.File `json:"files"`
	// Runs has the number of files in each run, if they make several.
	Runs []int `json:"runs,omitempty"`
}

// Weight is about the memory that it takes.
func (m *manifest) Weight() int64 { return 600 * int64(len(m.Files)) }

// WriteManifest lists some files, and returns one File that stands for them all.
func (w *Workspace) WriteManifest(files []catalog.File) catalog.File {
	return w.writeManifest(&manifest{Files: w.Expand(files)})
}

// WriteRuns gives a Run that stands for one or more runs.
func (w *Workspace) WriteRuns(runs catalog.Runs) catalog.Run {
	if len(runs) == 1 {
		return w.Shorten(runs[0])
	}
	all := &manifest{}
	for _, run := range w.ExpandRuns(runs) {
		all.Files, all.Runs = append(all.Files, run...), append(all.Runs, len(run))
	}
	return catalog.Run{w.writeManifest(all)}
}

// Shorten gives a manifest in the place of more files than the state should list.
func (w *Workspace) Shorten(files []catalog.File) []catalog.File {
	if len(files) <= catalog.MostListed || catalog.ManifestFormat.Under(w.StateVersion) < 2 {
		return files
	}
	return []catalog.File{w.WriteManifest(files)}
}

// ShortenResult is Shorten for each list in a task's result.
func (w *Workspace) ShortenResult(r *catalog.Result) {
	lists := []*[]catalog.File{&r.History, &r.Dead, &r.Added, &r.Removed}
	runs := []map[string]catalog.Run{r.Runs}
	for i := range r.Views {
		lists, runs = append(lists, &r.Views[i].Added, &r.Views[i].Removed), append(runs, r.Views[i].Runs)
	}
	for _, files := range lists {
		*files = w.Shorten(*files)
	}
	for _, byIndex := range runs {
		for index, run := range byIndex {
			byIndex[index] = w.Shorten(run)
		}
	}
	for i, run := range r.Gathered {
		r.Gathered[i] = w.Shorten(run)
	}
	for i := range r.With {
		w.ShortenResult(&r.With[i])
	}
}

func (w *Workspace) writeManifest(m *manifest) catalog.File {
	if len(m.Files) == 0 {
		w.Failed(errors.New("a manifest would list no file"))
		return catalog.File{}
	}
	m.Format = catalog.ManifestFormat.Under(w.StateVersion)
	text, _ := json.Marshal(m)
	local, err := w.TempFile()
	if err == nil {
		_, err = local.Write(text)
		err = errors.Join(err, local.Close())
	}
	if w.Failed(err) {
		return catalog.File{}
	}
	all := Summary(m.Files)
	folder := path.Dir(m.Files[0].Name)
	if strings.HasPrefix(folder, catalog.RawZone) && m.Files[0].Tail == 0 { // only the ledger lists originals
		folder = catalog.LedgerZone
	}
	// Spark and Hive pass over a folder that starts with an underscore.
	all.Name = catalog.NewFileName(folder+"/_bundles", w.fence, ".json")
	all.Runs, all.Checksum = len(m.Runs), fmt.Sprintf("%08x", crc32.Checksum(text, codec.Castagnoli))
	w.manifests.add(all.Name, m)
	w.put(all.Name, local.Name())
	return all
}

// Summary is the record of a manifest of the files, without its name and checksum.
func Summary(files []catalog.File) catalog.File {
	all := catalog.File{Lists: len(files), Low: files[0].Low, Columns: files[0].Columns, Tombstones: catalog.HasTombstones(files)}
	all.Rows, all.Bytes = catalog.Totals(files)
	all.Groups = all.Rows - catalog.RowsReceived(files)
	for _, file := range files {
		all.Low = slices.MinFunc([][]byte{all.Low, file.Low}, bytes.Compare)
		all.High = slices.MaxFunc([][]byte{all.High, file.High}, bytes.Compare)
		all.Columns, all.Spare = min(all.Columns, file.Columns), all.Spare.Union(file.Spare)
	}
	return all
}

// Expand replaces each manifest with the files that it lists. The caller may change the list.
func (w *Workspace) Expand(files []catalog.File) (plain []catalog.File) {
	for _, file := range files {
		if file.Lists == 0 {
			plain = append(plain, file)
			continue
		}
		for _, run := range w.runsIn(file) {
			plain = append(plain, run...)
		}
	}
	return plain
}

// ExpandRuns gives the runs without manifests. They may be shared, so that a keyed read does not pay for each file, and must not be changed.
func (w *Workspace) ExpandRuns(runs catalog.Runs) (plain catalog.Runs) {
	isManifest := func(f catalog.File) bool { return f.Lists > 0 }
	for _, run := range runs {
		switch {
		case !slices.ContainsFunc(run, isManifest):
			plain = append(plain, run)
		case len(run) == 1:
			plain = append(plain, w.runsIn(run[0])...)
		default:
			plain = append(plain, w.Expand(run))
		}
	}
	return slices.DeleteFunc(plain, func(run catalog.Run) bool { return len(run) == 0 })
}

func (w *Workspace) runsIn(file catalog.File) (runs catalog.Runs) {
	m, err := w.readManifest(w.Context(), file)
	if w.failedReading(file.Name, err) {
		return nil
	}
	rest := m.Files
	for _, count := range m.Runs[:max(0, len(m.Runs)-1)] {
		runs, rest = append(runs, rest[:count:count]), rest[count:]
	}
	runs = append(runs, rest)
	for i := 0; file.Without != nil && i < len(runs); i++ {
		runs[i] = without(runs[i], file.Without)
	}
	return runs
}

func without(files []catalog.File, names []string) []catalog.File {
	return slices.DeleteFunc(slices.Clone(files), func(f catalog.File) bool { return slices.Contains(names, f.Name) })
}

// ReadManifest gives the files that one manifest lists.
func (f *Files) ReadManifest(ctx context.Context, file catalog.File) ([]catalog.File, error) {
	m, err := f.readManifest(ctx, file)
	if err != nil {
		return nil, err
	}
	return without(m.Files, file.Without), nil
}

func (f *Files) readManifest(ctx context.Context, file catalog.File) (*manifest, error) {
	if m, found := f.manifests.get(file.Name); found {
		return m, nil
	}
	local, err := f.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer local.Close()
	m := &manifest{}
	err = json.NewDecoder(local).Decode(m)
	if newer := catalog.ManifestFormat.Check(file.Name, m.Format); newer != nil {
		return nil, newer
	}
	if rows, size := catalog.Totals(m.Files); err != nil || len(m.Files) != file.Lists || rows != file.Rows || size != file.Bytes {
		return nil, lake.Damaged(file, "it does not list the %d files that the catalog says", file.Lists)
	}
	f.manifests.add(file.Name, m)
	return m, nil
}

// ExpandManifests adds to some files, by name, those that their manifests list.
func (f *Files) ExpandManifests(ctx context.Context, listed map[string]catalog.File) (map[string]catalog.File, error) {
	return listed, f.Read(ctx, func(work *Workspace) {
		for _, file := range work.Expand(slices.Collect(maps.Values(listed))) {
			listed[file.Name] = file
		}
	})
}
