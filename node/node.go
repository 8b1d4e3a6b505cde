// Package node wires one Dossier process together. Open takes the data folder, the ports and the storage, and Run starts every part.
// Restore, Recover and Examine do their work without a running node.
//
// Invariants:
//
//  1. One process has a data folder at a time, by a file lock.
//  2. node.json names a cluster only once the Raft log exists, so a first start that is interrupted can be repeated.
//  3. What was opened is closed in the reverse order.
package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/renameio/v2"

	"dossier/client"
	"dossier/coordinator"
	"dossier/coordinator/peer"
	"dossier/coordinator/plan"
	"dossier/coordinator/raftlog"
	"dossier/coordinator/trust"
	"dossier/ingest/unwrap"
	"dossier/jobs/spark"
	"dossier/model"
	"dossier/node/auth"
	"dossier/node/backup"
	"dossier/node/health"
	"dossier/node/metrics"
	"dossier/storage/backend"
	"dossier/storage/lake/hdfs"
)

const finishStartTimeout = time.Minute

// Node is one process's part of a cluster.
type Node struct {
	// URL is where its API listens. TokenFile holds an admin's token for it, and CAFile, if it is not "", its certificate's CA.
	URL, TokenFile, CAFile string
	// Address is where other nodes reach it, SFTP where senders do, and PG where SQL tools do, if it has those ports.
	Address, SFTP, PG string
	Coordinator       *coordinator.Coordinator

	config           Config
	folder           *folder
	listener         net.Listener
	sftpPort, pgPort *net.TCPListener
	pgTLS            *tls.Config
	pgpKeys          openpgp.EntityList
	site             health.Site
	raft             *raftlog.Log
	journal          *backup.Journal
	metrics          *metrics.Metrics
	network          *peer.Network // nil without a cluster port
	opened           []io.Closer
}

// Open takes the data folder and the ports, and recovers the node's state. Only
// a first start waits for other nodes or for storage. Call Run next.
func Open(ctx context.Context, config Config) (*Node, error) {
	config.fillStorage()
	if err := config.checkNotMoved(); err != nil {
		return nil, err
	}
	n := &Node{config: config, metrics: metrics.New(config.Version)}
	if err := n.openUnlessFull(ctx); err != nil {
		return nil, errors.Join(err, n.close())
	}
	return n, nil
}

func (n *Node) open(ctx context.Context) (err error) {
	siteCredential, err := n.config.siteCredential()
	if err != nil {
		return err
	}
	if n.folder, err = openFolder(n.config.Data); err != nil {
		return err
	}
	n.opened = append(n.opened, n.folder)
	n.TokenFile = n.folder.tokenFile()
	apiPort, err := bind("--http", n.config.HTTP)
	if err != nil {
		return err
	}
	n.opened = append(n.opened, apiPort)
	if n.sftpPort, n.SFTP, err = n.bindIfGiven("--sftp", n.config.SFTP); err != nil {
		return err
	}
	if n.pgPort, n.PG, err = n.bindIfGiven("--pg", n.config.PG); err != nil {
		return err
	}
	if n.pgpKeys, err = unwrap.ReadKeys(n.config.PGPKeys, n.config.PGPPassphraseFile); err != nil {
		return err
	}
	if err := n.openStorage(n.folder.scratch(), n.folder.path("cache")); err != nil {
		return err
	}
	if err := n.openNetwork(ctx, siteCredential); err != nil {
		return err
	}
	if err := n.securePorts(apiPort, siteCredential); err != nil {
		return err
	}
	if err := n.openCoordinator(); err != nil {
		return err
	}
	return n.finishStart(ctx)
}

func (n *Node) openStorage(scratch, cache string) (err error) {
	c, s := n.config, &n.site
	s.LakeLocation, s.StoreLocation, s.Hadoop = c.Lake, c.Store, c.Hadoop
	s.Spool, s.MinFreeBytes = scratch, c.MinFreeBytes
	s.Doubted = new(atomic.Bool)
	if c.Spark != "" {
		if s.Spark, err = spark.Open(c.Spark, c.Lake); err != nil {
			return err
		}
	}
	if s.Lake, err = backend.OpenLake(c.Lake, hdfs.Cache{Folder: cache, Bytes: c.CacheBytes, KeepFree: 4 * c.MinFreeBytes}, c.Hadoop); err != nil {
		return err
	}
	n.opened = append(n.opened, s.Lake)
	if s.Store, err = backend.OpenStore(c.Store, c.Sizes.StoreBytes, c.hbaseSite(), c.Log); err == nil {
		n.opened = append(n.opened, s.Store)
	}
	return err
}

func (n *Node) openNetwork(ctx context.Context, credential *trust.Credential) error {
	if n.config.Cluster == "" {
		return n.enrol(ctx, nil, nil, nil)
	}
	port, err := peer.Bind(n.config.Cluster)
	if err != nil {
		return err
	}
	n.opened = append(n.opened, port)
	n.Address = port.Address
	if n.config.TLSCA == "" {
		credential = nil
	}
	identity, known := &n.folder.identity, peer.OpenAddresses(n.folder.path("peers.json"))
	if err := n.enrol(ctx, port, credential, known); err != nil {
		return err
	}
	if credential == nil {
		if credential, err = trust.BuiltIn(identity.Keys, []string{hostOf(port.Address)}, n.config.CertificateLifetime); err != nil {
			return err
		}
	}
	n.site.Certificates = append(n.site.Certificates, credential)
	n.network = peer.New(port, peer.Options{
		Membership: identity.Membership, Node: identity.Node, Credential: credential, Addresses: known, Lease: n.config.Lease, Log: n.config.Log,
	})
	return nil
}

func (n *Node) openCoordinator() error {
	c, id := n.config, n.folder.identity.Node
	logOptions := raftlog.Options{Folder: n.folder.raft(), Node: id, Timeout: c.Lease / 5, Log: c.Log}
	options := coordinator.Options{
		Settings: plan.Settings{Sizes: c.Sizes, Retention: c.Retention, SparkRows: c.SparkRows, ScrubEvery: c.ScrubEvery},
		Node:     id, Lease: c.Lease, Clock: c.Clock, Decided: n.noteOutcomes, Logger: c.Log,
	}
	if n.network != nil {
		logOptions.Streams, options.Peers = n.network.Raft(), n.network
	}
	log, err := raftlog.Open(logOptions)
	if err != nil {
		return err
	}
	n.opened = append(n.opened, log)
	n.raft = log
	backends := Backends{Lake: n.site.Lake, Store: n.site.Store, Log: log}
	if c.Wrap != nil {
		c.Wrap(&backends)
	}
	n.site.Lake, n.site.Store = backends.Lake, backends.Store
	if err := n.openJournal(); err != nil {
		return err
	}
	options.Journal = n.journal
	n.Coordinator = coordinator.New(backends.Log, options)
	if n.network == nil {
		if _, alone := log.Members()[id]; !alone || len(log.Members()) > 1 {
			return fmt.Errorf("%s belongs to a member of a cluster; give --cluster", n.folder.root)
		}
		return nil
	}
	n.opened = append(n.opened, n.network) // it closes first, which frees Raft from any call
	peer.Handle(n.network, coordinator.LeaderCall, n.Coordinator.Answer)
	peer.Handle(n.network, health.ExamineCall, func(ctx context.Context, _ struct{}) ([]client.Finding, error) { return n.site.Examine(ctx), nil })
	return n.network.Start(joinHandler{n})
}

func (n *Node) openJournal() error {
	identity := n.folder.identity
	n.site.Owner = health.Owner{Cluster: identity.Cluster, Epoch: identity.Epoch, Founder: identity.Founder}
	n.journal = &backup.Journal{
		Lake: n.site.Lake, Put: n.site.Put, Owns: n.site.OwnsLake, Failed: n.site.DoubtLake,
		Every: n.config.BackupEvery, Site: backup.Site{Lake: n.config.Lake, Store: n.config.Store},
	}
	passphrase, err := n.config.BackupPassphrase()
	if passphrase != nil {
		n.journal.SealedKeys, err = backup.Seal(identity.Keys, passphrase)
	}
	return err
}

// finishStart commits what a first start or a recovery has left to do. A missing admin.token is written anew, which revokes the one before.
func (n *Node) finishStart(ctx context.Context) error {
	identity, votes, name := n.folder.identity, n.Coordinator.Votes(), "admin"
	alone := len(votes) == 1 && votes[identity.Node]
	if alone {
		if err := n.catchUp(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, finishStartTimeout)
	defer cancel()
	if !alone {
		name += "-" + identity.Node
	} else {
		found := &plan.Found{ID: identity.Cluster, Node: identity.Node, Epoch: identity.Epoch}
		if _, err := n.Coordinator.Do(ctx, plan.Command{Found: found}); err != nil {
			return err
		}
	}
	if _, err := os.Stat(n.TokenFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	token, secret := auth.NewToken(identity.Node, name, model.Admin, 0)
	if _, err := n.Coordinator.Do(ctx, plan.Command{PutToken: &plan.PutToken{Token: token}}); err != nil {
		return fmt.Errorf("make admin.token: %w; check that the other nodes run, and can reach this one's --cluster address", err)
	}
	return renameio.WriteFile(n.TokenFile, []byte(secret+"\n"), 0o600)
}

func (n *Node) close() (err error) {
	for _, opened := range slices.Backward(n.opened) {
		if closeErr := opened.Close(); !errors.Is(closeErr, net.ErrClosed) {
			err = errors.Join(err, closeErr)
		}
	}
	return err
}
