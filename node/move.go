package node

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/node/backup"
	"dossier/node/health"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/store"
)

const filesAtOnce = 8

// MoveOptions name the folders that a node's lake and store are in now. They default to those in its data folder.
type MoveOptions struct{ Lake, Store string }

// Moved says what a move has copied.
type Moved struct {
	Files    int   `json:"files"`
	Bytes    int64 `json:"bytes"`
	Versions int64 `json:"versions"`
	// Aside has the folders that the old lake and store are in now.
	Aside []string `json:"aside"`
}

type mover struct {
	config   Config
	from, to health.Site
	moved    Moved
}

// Move copies a stopped node's embedded lake and store to the places that its settings name, with every version of every document.
//
//  1. The new lake and store must be unused, or hold an earlier try at this move.
//  2. The store's collections are copied, and then the lake's files. A file that is there in full already is passed over.
//  3. The store's label is copied, and then the lake's. No node starts on a lake without it, so none can run on half a copy.
//  4. The old folders are renamed, and a note takes the place of each. So a node that has only some of its new settings does not start on an empty one.
//
// Until step 4 the old lake and store are only read. So the move may be cut off at any point, and then be repeated or given up.
func Move(ctx context.Context, config Config, options MoveOptions) (Moved, error) {
	old := Config{Data: config.Data, Lake: options.Lake, Store: options.Store}
	old.fillStorage()
	if err := checkMove(config, old); err != nil {
		return Moved{}, err
	}
	f, err := openFolder(config.Data)
	if err != nil {
		return Moved{}, err
	}
	defer f.Close()
	m := &mover{config: config, from: health.Site{LakeLocation: old.Lake, StoreLocation: old.Store}}
	m.to = health.Site{LakeLocation: config.Lake, StoreLocation: config.Store, Spool: f.scratch()}
	if err := m.copyAll(ctx, f.identity.Cluster); err != nil {
		return m.moved, err
	}
	for _, folder := range []string{old.Lake, old.Store} {
		folder = filepath.Clean(folder)
		aside := folder + ".moved-" + time.Now().UTC().Format("20060102T150405")
		err := os.Rename(folder, aside)
		if err == nil {
			err = os.WriteFile(folder, fmt.Appendf(nil, "%s --lake %s --store %s\n", movedNote, config.Lake, config.Store), 0o600)
		}
		if err != nil {
			return m.moved, fmt.Errorf("everything is copied, but %w; move that folder away yourself, and start the node with its new settings", err)
		}
		m.moved.Aside = append(m.moved.Aside, aside)
	}
	return m.moved, nil
}

const movedNote = "This was a folder, which `dossier move` has moved already. The node needs both"

// checkNotMoved refuses a lake or a store whose place a move's note has taken.
func (c *Config) checkNotMoved() error {
	for _, folder := range []string{c.Lake, c.Store} {
		if note, _ := os.ReadFile(folder); bytes.HasPrefix(note, []byte(movedNote)) {
			return fmt.Errorf("%s: %s", folder, bytes.TrimSpace(note))
		}
	}
	return nil
}

// isWithin reports whether a location is the folder, or below it, by whatever path.
func isWithin(location, folder string) bool {
	outer, err := os.Stat(folder)
	if err != nil || strings.Contains(location, "://") {
		return false
	}
	for path, _ := filepath.Abs(location); path != filepath.Dir(path); path = filepath.Dir(path) {
		if own, err := os.Stat(path); err == nil && os.SameFile(own, outer) {
			return true
		}
	}
	return false
}

func checkMove(config, old Config) error {
	for _, location := range []string{config.Lake, config.Store} {
		if location == "" || isWithin(location, old.Lake) || isWithin(location, old.Store) {
			return errors.New("give --lake and --store new places outside the old ones, such as hdfs://HOST:PORT/PATH and hbase://ZOOKEEPER:PORT/PREFIX")
		}
	}
	if err := old.checkNotMoved(); err != nil {
		return err
	}
	for _, path := range []string{filepath.Join(config.Data, identityFile), filepath.Join(old.Lake, health.LabelFolder), old.Store} {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("%w; give --data the node's folder, and --from-lake and --from-store if those are elsewhere", err)
		}
	}
	return checkUser(config.Data)
}

func (m *mover) copyAll(ctx context.Context, cluster string) (err error) {
	for _, site := range []*health.Site{&m.from, &m.to} {
		if site.Lake, err = backend.OpenLake(site.LakeLocation, hdfs.Cache{Folder: m.to.Spool + "/cache"}, m.config.Hadoop); err != nil {
			return err
		}
		defer site.Lake.Close()
		if site.Store, err = backend.OpenStore(site.StoreLocation, m.config.Sizes.StoreBytes, m.config.hbaseSite(), m.config.Log); err != nil {
			return err
		}
		defer site.Store.Close()
	}
	s, err := m.check(ctx, cluster)
	if err != nil {
		return err
	}
	for document := range s.Documents.All() {
		for _, collection := range catalog.Collections {
			err = cmp.Or(err, m.copyCollection(ctx, collection.Of(document.Name)))
		}
	}
	for _, folder := range append([]string{catalog.BackupZone}, catalog.DataZones...) {
		if err == nil {
			err = m.copyFolder(ctx, folder)
		}
	}
	if err == nil {
		_, err = store.Copy(ctx, m.from.Store, m.to.Store, health.LabelCollection, m.config.Sizes.RegionBytes)
	}
	if err == nil {
		err = m.copyFolder(ctx, health.LabelFolder)
	}
	if err != nil {
		return fmt.Errorf("%w; the node's own lake and store are as they were, so run this again, or start the node with its old settings", err)
	}
	return nil
}

// check is step 1. It returns the state in the old lake's journal.
func (m *mover) check(ctx context.Context, cluster string) (*state.State, error) {
	if err := m.from.CheckOwner(ctx, cluster); err != nil {
		return nil, err
	}
	if err := m.to.ReserveFor(ctx, cluster); err != nil {
		return nil, err
	}
	old, err := backup.Replay(ctx, m.from.Lake)
	if err != nil {
		return nil, err
	}
	// A journal that was being copied may have a gap, and that is no reason to stop.
	if there, _ := backup.Replay(ctx, m.to.Lake); there.State != nil && there.State.Revision > 0 {
		if there.State.Cluster.ID != cluster || backup.IsNewer(there.State, old.State) {
			const remedy = "give --lake an unused path, or if this node has run there, keep it there"
			return nil, fmt.Errorf("the lake at %s has been in use; %s", m.to.LakeLocation, remedy)
		}
	}
	return old.State, nil
}

func (m *mover) copyCollection(ctx context.Context, name string) error {
	versions, err := store.Copy(ctx, m.from.Store, m.to.Store, name, m.config.Sizes.RegionBytes)
	if err != nil {
		return fmt.Errorf("copy %s: %w", name, err)
	}
	if !strings.Contains(name, ".") {
		m.moved.Versions += versions
		m.config.Log.Info("documents are copied", "document", name, "versions", versions)
	}
	return nil
}

func (m *mover) copyFolder(ctx context.Context, folder string) error {
	var files []lake.Entry
	there := map[string]int64{}
	err := errors.Join(
		m.from.Lake.List(ctx, folder, func(e lake.Entry) { files = append(files, e) }),
		m.to.Lake.List(ctx, folder, func(e lake.Entry) { there[e.Name] = e.Bytes }))
	if err != nil {
		return err
	}
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(filesAtOnce)
	for _, file := range files {
		m.moved.Files++
		m.moved.Bytes += file.Bytes
		if bytes, found := there[file.Name]; !found || bytes != file.Bytes {
			copies.Go(func() error { return m.copyFile(ctx, file.Name, found) })
		}
	}
	if err := copies.Wait(); err != nil {
		return err
	}
	m.config.Log.Info("files are copied", "folder", folder, "files", len(files))
	return nil
}

// copyFile gives Put a file of its own, since Put takes that over. Within one file system a link will do.
func (m *mover) copyFile(ctx context.Context, name string, isBegun bool) error {
	if isBegun {
		if err := m.to.Lake.Remove(ctx, name); err != nil {
			return err
		}
	}
	source, err := m.from.Lake.Open(ctx, name)
	if err != nil {
		return err
	}
	defer source.Close()
	own := filepath.Join(m.to.Spool, strings.ReplaceAll(name, "/", "-"))
	if err := lake.LinkOrCopy(source, own); err != nil {
		return err
	}
	return m.to.Lake.Put(ctx, name, own)
}
