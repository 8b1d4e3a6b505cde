// Package node wires one Dossier process together.
package node

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"dossier/coordinator"
	"dossier/coordinator/plan"
	"dossier/coordinator/raftlog"
	"dossier/model"
	"dossier/node/api"
	"dossier/node/auth"
	"dossier/node/health"
	"dossier/node/worker"
	"dossier/query/lookup"
	"dossier/storage/lake"
	"dossier/storage/store"
	"dossier/storage/table"
)

const foundingTimeout = time.Minute

// Node is one process's part of a cluster.
type Node struct {
	// URL is where its API listens, and TokenFile holds an admin's token for it.
	URL, TokenFile string
	Coordinator    *coordinator.Coordinator

	config   Config
	folder   *folder
	listener net.Listener
	backends Backends
	opened   []io.Closer
}

// Open takes the data folder and the port, and recovers the node's state. Call Run next.
func Open(ctx context.Context, config Config) (*Node, error) {
	config.Lake, config.Store = cmp.Or(config.Lake, filepath.Join(config.Data, "lake")), cmp.Or(config.Store, filepath.Join(config.Data, "store"))
	n := &Node{config: config}
	if err := n.open(ctx); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

func (n *Node) open(ctx context.Context) (err error) {
	if n.folder, err = openFolder(n.config.Data); err != nil {
		return err
	}
	n.opened, n.TokenFile = append(n.opened, n.folder), n.folder.tokenFile()
	if n.listener, n.URL, err = listen(n.config); err != nil {
		return err
	}
	n.opened = append(n.opened, n.listener)
	if n.backends.Lake, err = lake.Open(n.config.Lake, lake.Cache{Folder: n.folder.path("cache"), Bytes: n.config.CacheBytes}); err != nil {
		return err
	}
	n.opened = append(n.opened, n.backends.Lake)
	if n.backends.Store, err = store.Open(n.config.Store, n.config.Log); err != nil {
		return err
	}
	n.opened = append(n.opened, n.backends.Store)
	log, err := raftlog.Open(n.folder.path("raft"), n.folder.identity.Node, n.config.Log)
	if err != nil {
		return err
	}
	if n.opened, n.backends.Log = append(n.opened, log), log; n.config.Wrap != nil {
		n.config.Wrap(&n.backends)
	}
	n.Coordinator = coordinator.New(n.backends.Log, n.config.Sizes)

	ctx, cancel := context.WithTimeout(ctx, foundingTimeout)
	defer cancel()
	if _, err := n.Coordinator.Do(ctx, plan.Command{Found: &plan.Found{ID: auth.NewID()}}); err != nil {
		return err
	}
	return n.ensureAdminToken(ctx)
}

// ensureAdminToken writes admin.token if it is missing, which also ends the token that it held before.
func (n *Node) ensureAdminToken(ctx context.Context) error {
	if _, err := os.Stat(n.TokenFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	token, secret := auth.New(n.folder.identity.Node, "admin", model.Admin, 0)
	if _, err := n.Coordinator.Do(ctx, plan.Command{PutToken: &plan.PutToken{Token: token}}); err != nil {
		return err
	}
	return renameio.WriteFile(n.TokenFile, []byte(secret+"\n"), 0o600)
}

// Run serves until the context ends or the node cannot go on, and then closes it.
func (n *Node) Run(ctx context.Context) error {
	c, id := n.config, n.folder.identity.Node
	monitor := &health.Monitor{
		Node: id, Rack: c.Rack, Coordinator: n.Coordinator, Lake: n.backends.Lake, Store: n.backends.Store,
		LakeLocation: c.Lake, StoreLocation: c.Store, Spool: n.folder.scratch(), MinFreeBytes: c.MinFreeBytes, MaxBacklog: c.MaxBacklog, Log: c.Log,
	}
	tasks := &worker.Worker{
		Node: id, Slots: c.Slots, Coordinator: n.Coordinator, Store: n.backends.Store, Limits: c.Limits, Log: c.Log,
		Files: table.NewFiles(n.backends.Lake, n.folder.scratch(), c.Sizes),
	}
	server := &api.Server{
		Coordinator: n.Coordinator, Lake: n.backends.Lake, Health: monitor, Limits: c.Limits, Log: c.Log,
		Lookups: &lookup.Service{Store: n.backends.Store, Limits: c.Limits, Retention: c.Retention},
	}

	parts, ctx := errgroup.WithContext(ctx)
	onceVerified := func(run func(context.Context)) {
		parts.Go(func() error {
			if monitor.AwaitVerified(ctx) == nil {
				run(ctx)
			}
			return nil
		})
	}
	parts.Go(func() error { return monitor.Run(ctx) })
	parts.Go(func() error { return server.Serve(ctx, n.listener, c.StopGrace) })
	onceVerified(n.Coordinator.Run)
	onceVerified(tasks.Run)
	onceVerified(func(ctx context.Context) { tasks.SweepEvery(ctx, c.SweepEvery) })
	return errors.Join(parts.Wait(), n.close())
}

func (n *Node) close() (err error) {
	for _, opened := range slices.Backward(n.opened) {
		if closeErr := opened.Close(); !errors.Is(closeErr, net.ErrClosed) {
			err = errors.Join(err, closeErr)
		}
	}
	return err
}
