package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"dossier/client"
	"dossier/node/health"
)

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
	// A start would also refuse another cluster's storage. A new node may use any cluster's, if the lake and the store are of the same one.
	var own identity
	if remote {
		own, _ = readIdentity(config.Data) // a start reports a damaged file
	}
	owner, _ := n.site.LakeOwner(ctx) // Examine has reported a lake that fails
	if err := n.site.CheckOwner(ctx, cmp.Or(own.Cluster, owner.Cluster)); errors.As(err, new(*health.WrongStorageError)) {
		findings = append(findings, client.Finding{Check: "settings", Level: client.Failure, Detail: err.Error()})
	}
	return findings, nil
}
