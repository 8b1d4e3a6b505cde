package node

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"dossier/catalog"
	"dossier/coordinator"
	"dossier/coordinator/peer"
	"dossier/coordinator/plan"
	"dossier/coordinator/state"
	"dossier/ingest/sftp"
	"dossier/jobs/erase"
	"dossier/model"
	"dossier/model/erased"
	"dossier/node/api"
	"dossier/node/audit"
	"dossier/node/auth"
	"dossier/node/backup"
	"dossier/node/health"
	"dossier/node/intake"
	"dossier/node/past"
	"dossier/node/pg"
	"dossier/node/replica"
	"dossier/node/subject"
	"dossier/node/worker"
	"dossier/query/lookup"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/storage/store"
	"dossier/storage/table"
)

const (
	leaveTimeout = 3 * time.Second
	mostSuspects = 256
)

var errRemoved = errors.New("this node has been removed from the cluster; to add it again, empty its data folder and join as a new node")

// Run serves until the context ends or the node cannot go on, and then closes it.
func (n *Node) Run(ctx context.Context) error {
	c, identity := n.config, n.folder.identity
	host, _ := os.Hostname()
	monitor := &health.Monitor{
		Site: n.site, Coordinator: n.Coordinator, Version: c.Version, MaxBacklog: c.MaxBacklog, PIIPatience: c.PIIPatience, Log: c.Log,
		Self:    catalog.NodeInfo{Host: host, Rack: c.Rack, Address: n.Address, URL: n.URL, Session: auth.NewID(), Slots: c.Slots, Spark: n.site.Spark != nil},
		Changed: make(chan struct{}, 1),
	}
	n.metrics.Watch(monitor)
	files := table.NewFiles(n.site.Lake, n.folder.scratch(), c.Sizes)
	suspects := make(chan string, mostSuspects)
	files.Suspect = func(name string) {
		select {
		case suspects <- name:
		default: // the next reader names it again
		}
	}
	subjects := &subject.Service{
		Files: files, Key: identity.Keys.Derive(erased.KeyPurpose), Sealer: identity.Keys.Sealer(erase.SealPurpose), Limits: c.Limits, PGPKeys: n.pgpKeys,
	}
	uploads := &intake.Intake{Coordinator: n.Coordinator, Erased: subjects.Erased, Files: files, Health: monitor, Limits: c.Limits}
	sqlEngine := &engine.Engine{Folder: n.folder.scratch(), MemoryBytes: c.SQLMemory, Timeout: c.SQLTimeout}
	defer sqlEngine.Close()
	commitEngine := &engine.Engine{Folder: n.folder.scratch(), MemoryBytes: c.SQLMemory, Timeout: c.SQLTimeout, Urgent: true}
	defer commitEngine.Close()
	authService := n.newAuth(monitor, uploads, sqlEngine)
	authService.Hiding = subjects.Hiding
	if err := authService.Audit.Open(n.folder.path("audit")); err != nil {
		return errors.Join(err, n.close())
	}
	budget := store.NewBudget(c.readBytes(), c.ReadPatience)
	lookups := &lookup.Service{
		Store: store.WaitingForRoom(n.site.Store), Limits: c.Limits, Retention: c.Retention,
		Now: n.Coordinator.Now, Damaged: monitor.Rebuild,
	}
	replicas := &replica.Runner{
		Coordinator: n.Coordinator, Auth: authService, Health: monitor, Subjects: subjects,
		Lookups: lookups, Budget: budget, Files: files, Derive: identity.Keys.Derive, OpenWarehouse: n.openWarehouse, OpenMetastore: n.openMetastore,
	}
	tasks := &worker.Worker{
		Node: identity.Node, Session: monitor.Self.Session, Coordinator: n.Coordinator, Journal: n.journal,
		Files: files, Store: n.site.Store, Spark: n.site.Spark, SQL: sqlEngine, CommitSQL: commitEngine, Limits: c.Limits, Log: c.Log,
		PGPKeys: n.pgpKeys, Commands: c.Preprocess, Failed: monitor.DoubtLake, LakeError: monitor.LakeError,
		AfterDir: c.AfterDir, Scratch: n.folder.scratch(), Derive: identity.Keys.Derive,
		ScrubNode: func(ctx context.Context) (int, error) { return n.scrub(ctx, monitor) },
		Subjects:  subjects, DrainAudit: authService.Audit.Drain, PurgeNode: func() ([]catalog.Leftover, error) { return n.purge(authService) },
		RunAssignment: func(ctx context.Context, s *state.State, assignment *catalog.Assignment) *plan.Advance {
			if s.ModelAt(assignment.Model).Connector(assignment.Connectors[0]).IsSource() {
				return uploads.RunSource(ctx, s, assignment)
			}
			return replicas.Run(ctx, s, assignment)
		},
	}
	activity := &health.Activity{Coordinator: n.Coordinator}
	server := &api.Server{
		Coordinator: n.Coordinator, Auth: authService, Passes: authService.Passes, Lookups: lookups, Budget: budget,
		Intake: uploads, Webhooks: &intake.Webhooks{Intake: uploads}, Replicas: replicas, Health: monitor, Activity: activity, Metrics: n.metrics,
		Subjects: subjects, Node: identity.Node, Lease: c.Lease, Cursors: identity.Keys.Sealer("cursors"),
		Origins: c.CORSOrigins, Limits: c.Limits, MostConnections: c.HTTPConnections, Log: c.Log,
		Backup: func(s *state.State) []byte { return backup.File(s, identity.Keys) },
		ParseModel: func(ctx context.Context, sent []model.File) (*model.Model, error) {
			return sql.ParseModel(ctx, sqlEngine, sent)
		},
	}
	if authService.OIDC != nil { // a nil pointer would make an interface that is not nil
		server.Provider = authService.OIDC
	}
	if n.network != nil {
		server.Invite = func(secret string) string {
			return peer.Invitation{Secret: secret, Cluster: identity.Cluster, Pin: identity.Keys.Pin()}.String()
		}
	}
	heartbeat := func() coordinator.Heartbeat {
		h := monitor.Heartbeat()
		h.OldestUpload = uploads.OldestUpload()
		return h
	}

	parts, ctx := errgroup.WithContext(ctx)
	if n.sftpPort != nil {
		senders := &sftp.Server{
			Backend: intake.SFTPBackend{Intake: uploads}, Log: c.Log,
			Spool: n.folder.scratch(), Folders: n.folder.path("sftp"), FileBytes: c.Limits.FileBytes,
		}
		senders.HostKeys, monitor.SFTPHostKeys = sftp.HostKeys(identity.Keys.Derive)
		parts.Go(func() error { senders.Serve(ctx, n.sftpPort); return nil })
	}
	if n.pgPort != nil {
		parts.Go(func() error {
			(&pg.Server{Auth: authService, TLS: n.pgTLS, Log: c.Log}).Serve(ctx, n.pgPort)
			return nil
		})
	}
	parts.Go(func() error { return monitor.Run(ctx) })
	parts.Go(func() error { n.makeReserve(ctx); return nil })
	parts.Go(func() error { activity.Run(ctx); return nil })
	// The audit log outlasts the last request.
	serving, served := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { defer served(); return server.Serve(ctx, n.listener, c.StopGrace) })
	parts.Go(func() error { authService.Audit.Run(serving); return nil })
	parts.Go(func() error { return n.sendHeartbeats(ctx, heartbeat, monitor.Changed) })
	parts.Go(func() error { n.Coordinator.Run(ctx); return nil })
	parts.Go(func() error { return n.Coordinator.RunJournal(ctx) })
	parts.Go(func() error { tasks.CheckSuspects(ctx, suspects); return nil })
	parts.Go(func() error { tasks.SweepEvery(ctx, c.SweepEvery); return nil })
	parts.Go(func() error {
		tasks.Run(ctx)
		n.leave(context.WithoutCancel(ctx), heartbeat())
		return nil
	})
	return errors.Join(parts.Wait(), n.close())
}

func (n *Node) newAuth(monitor *health.Monitor, uploads *intake.Intake, sqlEngine *engine.Engine) *auth.Service {
	c := n.config
	service := &auth.Service{
		Coordinator: n.Coordinator, Health: monitor, Files: uploads.Files,
		Audit:  &audit.Log{Append: uploads.AppendAudit, Logger: c.Log},
		Passes: auth.Passes{Sealer: n.folder.identity.Keys.Sealer("passes")},
		SQL:    &sql.Service{Engine: sqlEngine, Files: uploads.Files, Turns: make(chan struct{}, c.SQLQueries)},
		Past:   &past.Service{Files: uploads.Files, Folder: n.folder.scratch(), Limits: c.Limits, Erased: uploads.Erased},
	}
	if c.OIDCIssuer != "" {
		service.OIDC = &auth.OIDC{
			Issuer: c.OIDCIssuer, Audience: c.OIDCAudience, ClientID: c.OIDCClientID, GroupsClaim: c.OIDCGroupsClaim, SecretFile: c.OIDCSecretFile,
		}
	}
	return service
}

// sendHeartbeats renews the node's lease. It sends one early after a probe, and when new access rules arrive, since the leader waits to hear of those.
func (n *Node) sendHeartbeats(ctx context.Context, heartbeat func() coordinator.Heartbeat, probed <-chan struct{}) error {
	var expelled <-chan struct{}
	if n.network != nil {
		expelled = n.network.Expelled
	}
	for ctx.Err() == nil {
		before := n.Coordinator.State()
		if before.Removed.Get(n.Coordinator.Node) != nil {
			return errRemoved
		}
		if err := n.raft.Fault(); err != nil {
			return err
		}
		sendCtx, cancel := context.WithTimeout(ctx, n.config.Lease/2)
		_ = n.Coordinator.SendHeartbeat(sendCtx, heartbeat()) // readiness shows a leader that does not answer
		cancel()
		due := time.After(n.config.Lease / 10)
		for waiting := true; waiting; {
			now, changed := n.Coordinator.Watch()
			waiting = false
			if now.Cluster.Access != before.Cluster.Access {
				break
			}
			select {
			case <-expelled:
				return errRemoved
			case <-changed:
				waiting = true
			case <-probed:
			case <-due:
			case <-ctx.Done():
			}
		}
	}
	return nil
}

// leave hands back the node's tasks and its leadership. If that fails, its lease runs out instead.
func (n *Node) leave(ctx context.Context, last coordinator.Heartbeat) {
	ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
	defer cancel()
	last.Session = ""
	if n.Coordinator.Leader() != "" {
		_ = n.Coordinator.SendHeartbeat(ctx, last)
		n.Coordinator.StepDown(ctx)
		_ = n.Coordinator.SyncJournal(ctx)
	}
}
