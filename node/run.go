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
	"dossier/node/api"
	"dossier/node/audit"
	"dossier/node/auth"
	"dossier/node/backup"
	"dossier/node/health"
	"dossier/node/intake"
	"dossier/node/pg"
	"dossier/node/replica"
	"dossier/node/worker"
	"dossier/query/lookup"
	"dossier/query/sql"
	"dossier/query/sql/engine"
	"dossier/storage/store"
	"dossier/storage/table"
)

const (
	farewellTimeout = 3 * time.Second
	mostSuspects    = 256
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
	uploads := &intake.Intake{Coordinator: n.Coordinator, Files: files, Health: monitor, Limits: c.Limits}
	door := n.newAuth(monitor, uploads)
	defer door.SQL.Engine.Close()
	budget := store.NewBudget(c.readBytes(), c.ReadPatience)
	lookups := &lookup.Service{Store: store.WaitingForRoom(n.site.Store), Limits: c.Limits, Retention: c.Retention, Now: n.Coordinator.Now, Damaged: monitor.Rebuild}
	out := &replica.Runner{Coordinator: n.Coordinator, Auth: door, Lookups: lookups, Budget: budget, Files: files, Derive: identity.Keys.Derive}
	tasks := &worker.Worker{
		Node: identity.Node, Session: monitor.Self.Session, Coordinator: n.Coordinator, Journal: n.journal, Files: files, Store: n.site.Store, Spark: n.site.Spark, Limits: c.Limits, Log: c.Log,
		SQL: door.SQL.Engine, PGPKeys: n.pgpKeys, Commands: c.Preprocess, Failed: monitor.DoubtLake, CanSweep: monitor.LakeError,
		AfterDir: c.AfterDir, Scratch: n.folder.scratch(), Derive: identity.Keys.Derive,
		ScrubNode: func(ctx context.Context) (int, error) { return n.scrub(ctx, monitor) },
		RunAssignment: func(ctx context.Context, s *state.State, shift *catalog.Assignment) *plan.Advance {
			if s.ModelAt(shift.Model).Connector(shift.Connectors[0]).IsSource() {
				return uploads.Read(ctx, s, shift)
			}
			return out.Run(ctx, s, shift)
		},
	}
	server := &api.Server{
		Coordinator: n.Coordinator, Intake: uploads, Webhooks: &intake.Webhooks{Intake: uploads}, Health: monitor, Cursors: identity.Keys.Sealer("cursors"), Limits: c.Limits, Log: c.Log,
		Lookups: lookups, Replicas: out, Metrics: n.metrics, Auth: door, Origins: c.CORSOrigins, Activity: &health.Activity{Coordinator: n.Coordinator},
		Budget: budget, MostConnections: c.HTTPConnections, Backup: func(s *state.State) []byte { return backup.File(s, identity.Keys) },
	}
	if n.network != nil {
		server.Invite = func(secret string) string {
			return peer.Invitation{Secret: secret, Cluster: identity.Cluster, Pin: identity.Keys.Pin()}.String()
		}
	}
	pulse := func() coordinator.Heartbeat {
		p := monitor.Heartbeat()
		p.OldestUpload = uploads.OldestUpload()
		return p
	}

	parts, ctx := errgroup.WithContext(ctx)
	if n.sftpPort != nil {
		senders := &sftp.Server{Backend: intake.SFTPBackend{Intake: uploads}, Spool: n.folder.scratch(), Folders: n.folder.path("sftp"), FileBytes: c.Limits.FileBytes, Log: c.Log}
		senders.HostKeys, monitor.SFTPHostKeys = sftp.HostKeys(identity.Keys.Derive)
		parts.Go(func() error { senders.Serve(ctx, n.sftpPort); return nil })
	}
	if n.pgPort != nil {
		parts.Go(func() error { (&pg.Server{Auth: door, TLS: n.pgTLS, Log: c.Log}).Serve(ctx, n.pgPort); return nil })
	}
	parts.Go(func() error { return monitor.Run(ctx) })
	parts.Go(func() error { n.keepReserve(ctx); return nil })
	parts.Go(func() error { server.Activity.Run(ctx); return nil })
	// The audit log outlasts the last request.
	serving, served := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { defer served(); return server.Serve(ctx, n.listener, c.StopGrace) })
	parts.Go(func() error { door.Audit.Run(serving); return nil })
	parts.Go(func() error { return n.beat(ctx, pulse, monitor.Changed) })
	parts.Go(func() error { n.Coordinator.Run(ctx); return nil })
	parts.Go(func() error { return n.Coordinator.RunJournal(ctx) })
	parts.Go(func() error { tasks.CheckSuspects(ctx, suspects); return nil })
	parts.Go(func() error { tasks.SweepEvery(ctx, c.SweepEvery); return nil })
	parts.Go(func() error {
		tasks.Run(ctx)
		n.leave(context.WithoutCancel(ctx), pulse())
		return nil
	})
	return errors.Join(parts.Wait(), n.close())
}

func (n *Node) newAuth(monitor *health.Monitor, uploads *intake.Intake) *auth.Service {
	c := n.config
	g := &auth.Service{
		Coordinator: n.Coordinator, Health: monitor, Intake: uploads, Audit: &audit.Log{Append: uploads.AppendAudit, Logger: c.Log, Hurry: make(chan struct{}, 1)},
		Passes: auth.Passes{Sealer: n.folder.identity.Keys.Sealer("passes")},
		SQL:    &sql.Service{Engine: &engine.Engine{Folder: n.folder.scratch(), MemoryBytes: c.SQLMemory, Timeout: c.SQLTimeout}, Files: uploads.Files, Turns: make(chan struct{}, c.SQLQueries)},
	}
	if c.OIDCIssuer != "" {
		g.OIDC = &auth.OIDC{Issuer: c.OIDCIssuer, Audience: c.OIDCAudience, GroupsClaim: c.OIDCGroupsClaim, SecretFile: c.OIDCSecretFile}
	}
	return g
}

// beat keeps the node's lease. It hurries when the leader is waiting to hear: of a probe, or that new access rules have arrived.
func (n *Node) beat(ctx context.Context, pulse func() coordinator.Heartbeat, probed <-chan struct{}) error {
	var expelled <-chan struct{}
	if n.network != nil {
		expelled = n.network.Expelled
	}
	for ctx.Err() == nil {
		before := n.Coordinator.State()
		if before.Removed.Get(n.Coordinator.Node) != nil {
			return errRemoved
		} else if err := n.raft.Fault(); err != nil {
			return err
		}
		beatCtx, cancel := context.WithTimeout(ctx, n.config.Lease/2)
		_ = n.Coordinator.SendHeartbeat(beatCtx, pulse()) // readiness shows a leader that does not answer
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
	ctx, cancel := context.WithTimeout(ctx, farewellTimeout)
	defer cancel()
	last.Session = ""
	if n.Coordinator.Leader() != "" {
		_ = n.Coordinator.SendHeartbeat(ctx, last)
		n.Coordinator.StepDown(ctx)
		_ = n.Coordinator.SyncJournal(ctx)
	}
}
