package main

import (
	"context"
	"runtime/debug"

	"dossier/client"
	"dossier/node"
)

type serveCommand struct{ settings }

func (s *serveCommand) Run(ctx context.Context) error {
	log, config := s.startLog(), s.nodeConfig()
	debug.SetMemoryLimit(s.heapLimit(config.Sizes))
	n, err := node.Open(ctx, config)
	if err != nil {
		return err
	}
	if withdraw, err := (client.LocalNode{Address: n.URL, TokenFile: n.TokenFile, CAFile: n.CAFile}).Announce(); err != nil {
		log.Warn("commands will need DOSSIER_ADDR and DOSSIER_TOKEN to find this node", "error", err)
	} else {
		defer withdraw()
	}
	log.Info("serving", "url", n.URL, "node", n.Coordinator.Node, "token_file", n.TokenFile)
	return n.Run(ctx)
}
