package main

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize"

	"dossier/node"
)

type moveCommand struct {
	settings
	FromLake  string `help:"The folder that the lake is in now. Default: DIR/lake." placeholder:"FOLDER"`
	FromStore string `help:"The folder that the store is in now. Default: DIR/store." placeholder:"FOLDER"`
	output
}

func (*moveCommand) Help() string {
	return `Stop the node, and give the settings that it will have from now on, with the new --lake and --store.
If the move is cut off, run it again, or start the node with its old settings.`
}

func (m *moveCommand) Run(ctx context.Context) error {
	config := m.nodeConfig()
	config.Log = m.startLog()
	moved, err := node.Move(ctx, config, node.MoveOptions{Lake: m.FromLake, Store: m.FromStore})
	if err != nil {
		return err
	}
	return m.show(moved, func() {
		say("Moved %s (%s) and %s of documents.", plural(int64(moved.Files), "file"), humanize.IBytes(uint64(moved.Bytes)), plural(moved.Versions, "version"))
		say("Start the node with these settings, and run `dossier scrub`. Once that passes, remove %s.", strings.Join(moved.Aside, " and "))
	})
}
