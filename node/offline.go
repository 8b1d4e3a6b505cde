package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dossier/client"
	"dossier/coordinator/raftlog"
	"dossier/node/health"
)

// Survivor is a stopped node whose cluster has lost its quorum.
type Survivor struct {
	Node, Cluster string
	// The later term has the further log, and then the higher index.
	Term, Index uint64
}

// Recover describes a stopped node, and if told to, makes it its cluster's only member, in a new epoch.
func Recover(data string, change bool) (s Survivor, err error) {
	if _, err := os.Stat(filepath.Join(data, "node.json")); err != nil {
		return s, fmt.Errorf("%s is not a node's data folder: %w", data, err)
	}
	f, err := openFolder(data)
	if err != nil {
		return s, err
	}
	defer f.Close()
	s.Node, s.Cluster = f.identity.Node, f.identity.Cluster
	if s.Term, s.Index, err = raftlog.Position(f.raft(), s.Node); err != nil || !change {
		return s, err
	}
	// The epoch comes first: with it alone the node speaks to nobody, and this can be run again.
	f.identity.Epoch, f.identity.Founder = f.identity.Epoch+1, s.Node
	if err := f.saveIdentity(); err != nil {
		return s, err
	}
	return s, raftlog.Recover(f.raft(), s.Node)
}

// Examine checks what a node with these settings would depend on. It needs no node, and disturbs none.
func Examine(ctx context.Context, config Config) (findings []client.Finding, err error) {
	// The nearest folder that exists is on the disk that the data folder will be on.
	parent, _ := filepath.Abs(config.Data)
	for _, err := os.Stat(parent); err != nil; _, err = os.Stat(parent) {
		parent = filepath.Dir(parent)
	}
	scratch, err := os.MkdirTemp(parent, "doctor-")
	if err != nil {
		return nil, fmt.Errorf("%w; run this as the node's user, who must be able to write to --data", err)
	}
	defer os.RemoveAll(scratch)
	// Embedded storage is only a folder on that disk, which a running node has locked.
	remote := strings.Contains(config.Lake, "://")
	if !remote {
		config.Lake = filepath.Join(scratch, "lake")
	}
	if !strings.Contains(config.Store, "://") {
		config.Store = filepath.Join(scratch, "store")
	}
	n := &Node{config: config}
	defer func() { err = errors.Join(err, n.close()) }()
	if credential, err := config.siteCredential(); err != nil {
		findings = append(findings, client.Finding{Check: "certificate", Level: client.Failure, Detail: err.Error()})
	} else if credential != nil {
		n.site.Certificates = append(n.site.Certificates, credential)
	}
	if err := n.openStorage(scratch, filepath.Join(scratch, "cache")); err != nil {
		return append(findings, client.Finding{Check: "settings", Level: client.Failure, Detail: err.Error()}), nil
	}
	findings = append(findings, n.site.Examine(ctx)...)
	// What it would be refused for at its start. A new node may have any cluster's storage, as long as it is one's.
	var own identity
	if text, err := os.ReadFile(filepath.Join(config.Data, "node.json")); err == nil && remote {
		_ = json.Unmarshal(text, &own) // its start says what is wrong with it
	}
	if err := n.site.CheckOwner(ctx, cmp.Or(own.Cluster, n.site.LakeOwner(ctx))); errors.As(err, new(*health.WrongStorageError)) {
		findings = append(findings, client.Finding{Check: "settings", Level: client.Failure, Detail: err.Error()})
	}
	return findings, nil
}
