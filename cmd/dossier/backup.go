package main

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"dossier/client"
	"dossier/node"
)

type backupCommand struct {
	File string `arg:"" help:"Where to write it. It holds the cluster's keys, so only you can read it. - is standard output."`
}

func (b *backupCommand) Run(ctx context.Context, c *client.Client) error {
	if b.File == "-" {
		return c.Backup(ctx, os.Stdout)
	}
	file, err := renameio.NewPendingFile(b.File, renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err = c.Backup(ctx, file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err == nil {
		say("The state and the keys are in %s. Keep it secret, and off this host. It holds no data: that is in the lake.", b.File)
	}
	return err
}

type restoreCommand struct {
	settings
	File    string `arg:"" optional:"" help:"A file from dossier backup, of any age. Without one, the lake's backup alone is used."`
	NewKeys bool   `help:"Make new keys. Clients then need the new CA, and senders see new host keys."`
	Yes     bool   `help:"Do it. Without this, only check that it would work."`
	output
}

func (*restoreCommand) Help() string {
	return `Use this when every node's data folder is lost. Give the settings of the node that is to be the first, as with --config.
Then start that node, apply the model, and join the others to it. Any old node that still runs stops by itself.`
}

func (r *restoreCommand) Run(ctx context.Context) error {
	r.startLog()
	found, err := node.Restore(ctx, r.nodeConfig(), node.RestoreOptions{File: r.File, NewKeys: r.NewKeys, Change: r.Yes})
	if err != nil {
		return err
	}
	return r.show(found, func() {
		say("Cluster %s as of %s: model version %d, deliveries up to ID %d.",
			found.Cluster, found.At.Local().Format(time.DateTime), found.Model, found.LastDelivery)
		if r.File != "" && !found.HasJournal {
			say("The lake has no backup of its own, so deliveries after the file's are not known. Have senders repeat them.")
		} else if r.File != "" && found.LastDelivery > found.FileDelivery {
			say("The file ends at delivery %d; the rest is from the lake's backup.", found.FileDelivery)
		}
		if found.Torn != "" {
			say("%s cannot be read. If the nodes died writing it, nothing is lost; otherwise have senders repeat what they sent after that time.", found.Torn)
		}
		say("The lake has all its %s. The keys are %s.", plural(int64(found.Files), "file"), found.Keys)
		if r.Yes {
			say("Restored into %s. Start this node, apply the model, and join the others as new nodes.", r.Data)
			say("Then take a new backup. The former nodes' admin tokens have ended. Their IDs: %s", strings.Join(found.FormerNodes, " "))
		} else {
			say("Nothing was changed. Add --yes to restore.")
		}
	})
}
