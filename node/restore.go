package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"time"

	"dossier/catalog"
	"dossier/coordinator/peer"
	"dossier/coordinator/raftlog"
	"dossier/coordinator/state"
	"dossier/coordinator/trust"
	"dossier/node/auth"
	"dossier/node/backup"
	"dossier/node/health"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/store/hbase"
	"dossier/storage/table"
)

// RestoreOptions say what to restore, besides the lake's own backup.
type RestoreOptions struct {
	// File is from `dossier backup`, or "".
	File    string
	NewKeys bool
	// Change does it. Otherwise everything is only checked.
	Change bool
}

// Restored describes the state that a restore arrives at.
type Restored struct {
	Cluster string    `json:"cluster"`
	At      time.Time `json:"at"`
	// LastDelivery is the highest ID in it, and FileDelivery that in the file.
	LastDelivery uint64 `json:"last_delivery"`
	FileDelivery uint64 `json:"file_delivery,omitempty"`
	Model        uint64 `json:"model"`
	Files        int    `json:"files"`
	// Keys says where they are from. HasJournal is false if the lake could not say what came after the file.
	Keys       string `json:"keys"`
	HasJournal bool   `json:"has_journal"`
	// Torn is the journal's last file, if it cannot be read.
	Torn string `json:"torn,omitempty"`
	// FormerNodes are also the IDs of their admin tokens.
	FormerNodes []string `json:"former_nodes"`
}

type restorer struct {
	RestoreOptions
	config Config
	site   health.Site

	state *state.State
	keys  trust.Keys
	found Restored
}

// Restore makes the data folder that of a cluster's only member, in a new epoch, with the newest state that the file or the lake has.
//
//  1. The lake's label says which cluster it is.
//  2. The journal and the file are read, and the newer state is taken. After a file from Monday and a journal up to Friday, that is Friday's.
//  3. The cluster's keys are taken from the data folder, the file or the journal, or made anew.
//  4. Every file that the state lists must be in the lake.
//  5. With Change, the folder gets a new node ID, the next epoch, and a Raft log with that state. The node's next start does the rest.
func Restore(ctx context.Context, config Config, options RestoreOptions) (Restored, error) {
	config.fillStorage()
	scratch, err := os.MkdirTemp("", "dossier-restore-")
	if err != nil {
		return Restored{}, err
	}
	defer os.RemoveAll(scratch)
	r := &restorer{RestoreOptions: options, config: config, site: health.Site{LakeLocation: config.Lake, Spool: scratch}}
	if r.site.Lake, err = backend.OpenLake(config.Lake, hdfs.Cache{Folder: scratch + "/cache", Bytes: config.CacheBytes}, config.Hadoop); err != nil {
		return Restored{}, err
	}
	defer r.site.Lake.Close()
	owner, err := r.site.LakeOwner(ctx)
	if err != nil {
		return Restored{}, err
	} else if owner.Cluster == "" {
		return Restored{}, fmt.Errorf("the lake at %s belongs to no cluster; "+
			"a backup holds no data, so give --lake the place that has the cluster's files", config.Lake)
	}
	r.found.Cluster = owner.Cluster
	if err = r.read(ctx); err == nil {
		err = r.checkFiles(ctx)
	}
	if err == nil && r.Change {
		err = r.write(max(owner.Epoch, r.state.Cluster.Epoch) + 1)
	}
	return r.found, err
}

// tablesAt gives the prefix of an HBase store's tables, or else "". One HBase has many spellings, so its address tells nothing.
func tablesAt(store string) string {
	location, err := url.Parse(store)
	if err != nil || location.Scheme != "hbase" {
		return ""
	}
	return hbase.Prefix(location)
}

func (r *restorer) read(ctx context.Context) error {
	latest, err := backup.Replay(ctx, r.site.Lake)
	if err != nil {
		return err
	}
	if was := latest.Site; was.Lake != r.config.Lake && tablesAt(was.Store) != "" && tablesAt(was.Store) == tablesAt(r.config.Store) {
		return fmt.Errorf("this lake is a copy of %s, and --store is still the original's, whose documents it would overwrite; "+
			"give --store an unused prefix", was.Lake)
	}
	r.state = latest.State
	r.found.At, r.found.HasJournal, r.found.Torn = latest.At, latest.State.Revision > 0, latest.Torn
	if r.File != "" {
		if err := r.readFile(); err != nil {
			return fmt.Errorf("%s: %w", r.File, err)
		}
	} else if !r.found.HasJournal {
		return fmt.Errorf("the lake at %s has no backup; give a file from `dossier backup`", r.config.Lake)
	}
	r.found.LastDelivery, r.found.Model = r.state.Cluster.Delivery, r.state.Cluster.Model
	for former := range r.state.Nodes.All() {
		r.found.FormerNodes = append(r.found.FormerNodes, former.ID)
	}
	return r.findKeys(latest.SealedKeys)
}

func (r *restorer) readFile() error {
	file, err := os.Open(r.File)
	if err != nil {
		return err
	}
	defer file.Close()
	b, err := backup.Read(file)
	switch {
	case err != nil:
		return err
	case b.Keys == nil:
		return errors.New("it is a part of the lake's own backup, which restore finds by itself; leave it out")
	case b.Entry.Cluster.ID != r.found.Cluster:
		return fmt.Errorf("it is from cluster %s, and the lake at %s belongs to %s; give the file and the --lake of one cluster",
			b.Entry.Cluster.ID, r.config.Lake, r.found.Cluster)
	}
	saved, err := state.New().Apply(b.Entry)
	if err != nil {
		return err
	}
	r.keys, r.found.Keys = *b.Keys, "from the file"
	r.found.FileDelivery = saved.Cluster.Delivery
	if backup.IsNewer(saved, r.state) {
		r.state, r.found.At = saved, b.At
	}
	return nil
}

func (r *restorer) findKeys(sealed []byte) (err error) {
	own, _ := readIdentity(r.config.Data) // write says what is wrong with the folder
	switch {
	case own.Cluster != "" && own.Cluster != r.found.Cluster:
		return fmt.Errorf("%s belongs to cluster %s, and the lake to %s; give --data an empty folder", r.config.Data, own.Cluster, r.found.Cluster)
	case r.NewKeys:
		r.found.Keys = "new"
		r.keys, err = trust.NewKeys(r.found.Cluster)
	case own.Cluster != "":
		r.keys, r.found.Keys = own.Keys, "from the data folder"
	case r.found.Keys != "":
	case sealed != nil && r.config.BackupPassphraseFile != "":
		passphrase, err := r.config.BackupPassphrase()
		r.found.Keys = "from the lake"
		if err == nil {
			r.keys, err = backup.Unseal(sealed, passphrase)
		}
		return err
	default:
		return errors.New("the cluster's keys are missing; give any file from `dossier backup`, or the --backup-passphrase-file that its nodes had, " +
			"or else --new-keys, which changes the CA and the SFTP host keys")
	}
	return err
}

func (r *restorer) checkFiles(ctx context.Context) error {
	listed, err := table.NewFiles(r.site.Lake, r.site.Spool, r.config.Sizes).ExpandManifests(ctx, r.state.Files())
	if err != nil {
		return err
	}
	maps.DeleteFunc(listed, func(_ string, file catalog.File) bool { return file.Packed })
	r.found.Files = len(listed)
	for _, zone := range catalog.DataZones {
		if err := r.site.Lake.List(ctx, zone, func(e lake.Entry) { delete(listed, e.Name) }); err != nil {
			return err
		}
	}
	if len(listed) > 0 {
		return fmt.Errorf("the lake lacks %d of the %d files that the backup lists, such as %s; "+
			"put the whole lake back, with its %s folder, and use no file that is newer than it",
			len(listed), r.found.Files, slices.Min(slices.Collect(maps.Keys(listed))), catalog.BackupZone)
	}
	return nil
}

// write can be run again after a crash: until it ends, the folder has no Raft log of its node's, and no node starts on it.
func (r *restorer) write(epoch uint64) error {
	if err := checkUser(r.config.Data); err != nil {
		return err
	}
	f, err := openFolder(r.config.Data)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, name := range []string{"raft", "admin.token", "ca.pem", "peers.json"} {
		aside := f.path(name + ".before-restore-" + time.Now().UTC().Format("20060102T150405.000"))
		if err := os.Rename(f.path(name), aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	node := auth.NewID()
	f.identity.Node = node
	f.identity.Membership = peer.Membership{Cluster: r.found.Cluster, Epoch: epoch, Founder: node, Keys: r.keys}
	if err := f.saveIdentity(); err != nil {
		return err
	}
	if err := raftlog.Restore(f.scratch()+"/raft", node, r.state); err != nil {
		return err
	}
	return os.Rename(f.scratch()+"/raft", f.raft())
}
