package iceberg

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"dossier/catalog"
	"dossier/storage/lake"
)

// A sweep reads the records of all snapshots, so it is not done at every commit.
const sweepEvery = time.Hour

// ownName has a file's fence, and a metadata file's time.
var ownName = regexp.MustCompile(`^[^/]+/(?:data|metadata)/(\d+)-[a-z2-7]{16}\.(\d*)[a-z.]+$`)

// ageOf orders the metadata files of a table. It is nil for a file that Dossier has not written.
func ageOf(name string) []uint64 {
	match := ownName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	fence, _ := strconv.ParseUint(match[1], 10, 64)
	at, _ := strconv.ParseUint(match[2], 10, 64)
	return []uint64{fence, at}
}

func (w *warehouse) list(folder string) (map[string]bool, error) {
	names := map[string]bool{}
	err := w.files.List(w.work.Context(), folder, func(e lake.Entry) { names[e.Name] = true })
	return names, err
}

// checker finds the files of snapshots. It reads each record once.
type checker struct {
	*warehouse
	stored, needed map[string]bool
	// faults has an entry for each record that has been read.
	faults map[string]error
}

func (w *warehouse) newChecker(stored map[string]bool) *checker {
	return &checker{w, stored, map[string]bool{}, map[string]error{}}
}

// check notes a snapshot's files as needed. It gives a *lake.DamageError if one is missing.
func (c *checker) check(s *snapshot) error {
	err := c.need(strings.TrimPrefix(s.ManifestList, c.uri("")), s.Summary[removedKey])
	for _, record := range s.records() {
		if _, known := c.faults[record]; !known {
			c.faults[record] = c.checkRun(record)
		}
		err = cmp.Or(err, c.faults[record])
	}
	return err
}

func (c *checker) checkRun(record string) error {
	r, err := c.readRecord(record)
	if err != nil {
		return err
	}
	names := []string{c.metadataFolder() + "/" + record, r.DataManifest.Name, r.DeleteManifest.Name}
	for _, file := range r.Files {
		names = append(names, file.Name, r.Deletes[file.Name].Name)
	}
	return c.need(names...)
}

func (c *checker) need(names ...string) error {
	for _, name := range names {
		c.needed[name] = true
		if name != "" && !c.stored[name] {
			return lake.Damaged(catalog.File{Name: name}, "it is missing")
		}
	}
	return nil
}

// sweep removes the files that the committed metadata does not list. All later commits descend from it, and add only files with higher fences.
// So it does no harm even if the assignment has meanwhile passed to another node.
func (w *writer) sweep(ctx context.Context) error {
	if err := w.SyncJournal(ctx); err != nil {
		return err
	}
	stored, err := w.list(w.folder)
	if err != nil {
		return err
	}
	c := w.newChecker(stored)
	for _, s := range w.meta.Snapshots {
		if err := c.check(s); err != nil {
			return err
		}
	}
	c.needed[w.at.Metadata] = true
	for _, earlier := range w.meta.MetadataLog {
		c.needed[strings.TrimPrefix(earlier.File, w.uri(""))] = true
	}
	for name := range stored {
		if age := ageOf(name); age != nil && age[0] <= w.fence && !c.needed[name] {
			if err := w.work.Remove(ctx, name); err != nil {
				return fmt.Errorf("remove %s: %w", w.uri(name), err)
			}
		}
	}
	return nil
}

// adopt finds the table when the connector has no position, as after a resync, so that its month ends are not lost.
// It takes the newest metadata file, without the snapshots that lack a file. Even one that was never committed shows true moments.
func (w *writer) adopt(ctx context.Context) error {
	w.at = position{}
	w.sweepSoon()
	// The suffix keeps two clusters apart, and finds a table that has been renamed.
	subject := w.IcebergName()
	if w.Table != nil {
		subject = strconv.Itoa(w.Table.ID)
	}
	suffix := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(w.Cluster+" "+subject)))
	w.folder = w.IcebergName() + suffix
	stored, err := w.list(".")
	if err != nil {
		return fmt.Errorf("list %s: %w", w.root, err)
	}
	var candidates []string
	for name := range stored {
		if ageOf(name) != nil && strings.HasSuffix(folderOf(name), suffix) {
			w.folder = folderOf(name)
			if strings.HasSuffix(path.Base(name), metadataExtension) {
				candidates = append(candidates, name)
			}
		}
	}
	slices.SortFunc(candidates, func(a, b string) int { return slices.Compare(ageOf(b), ageOf(a)) })
	for _, name := range candidates {
		meta, err := w.readMetadata(name)
		if errors.As(err, new(*lake.DamageError)) {
			continue
		} else if err != nil {
			return err
		}
		w.folder = folderOf(name)
		// Its manifests name their files by the whole path. A new table in that folder would sweep them, and the month ends with them.
		if meta.Location != w.uri(w.folder) {
			return fmt.Errorf("%s has a table that was written as %s; spell `path` as it was then, or give an empty folder", w.uri(w.folder), meta.Location)
		}
		return w.continueFrom(ctx, name, meta, stored)
	}
	w.meta = newMetadata(w.uri(w.folder))
	return nil
}

func (w *writer) continueFrom(ctx context.Context, name string, meta *metadata, stored map[string]bool) error {
	c := w.newChecker(stored)
	damaged := meta.removeSnapshots(func(s *snapshot) bool {
		err := c.check(s)
		return errors.As(err, new(*lake.DamageError)) || w.work.Failed(err)
	})
	w.meta = meta
	if current := meta.snapshot(meta.Current); current != nil {
		w.runs = w.runsOf(current)
	}
	if err := w.work.Err(); err != nil || damaged {
		return err
	}
	// The catalog can serve it while the new copy is written.
	w.at.Metadata = name
	return w.Report(ctx, w.at, catalog.Progress{Interim: true})
}
