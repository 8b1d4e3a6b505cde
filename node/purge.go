package node

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"dossier/catalog"
	"dossier/node/auth"
	"dossier/storage/lake"
)

// purge removes from the data folder all that is older than the node's state, and so may have people who have been erased.
func (n *Node) purge(service *auth.Service) (left []catalog.Leftover, err error) {
	service.SQL.DropCopies()
	service.Past.DropReplays()
	setAside, _ := filepath.Glob(n.folder.path("raft.before-restore-*"))
	for _, folder := range setAside {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	unfinished := 0
	err = errors.Join(err, filepath.WalkDir(n.folder.path("sftp"), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			unfinished++
		}
		return lake.UnlessMissing(err)
	}))
	if unfinished > 0 {
		left = append(left, catalog.Leftover{Place: "unfinished uploads", BeyondReach: true, Detail: fmt.Sprintf(
			"node %s has %d in its folder sftp, which were not searched; have their senders finish or remove them", n.folder.identity.Node, unfinished)})
	}
	return left, errors.Join(err, n.raft.Purge())
}
