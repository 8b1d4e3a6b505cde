package node

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"dossier/catalog"
	"dossier/coordinator/peer"
)

const identityFile = "node.json"

// identity is the content of node.json.
type identity struct {
	Format int    `json:"format"`
	Node   string `json:"node"`
	// Membership is empty until the node has founded or joined a cluster.
	peer.Membership
	// Checksum is the CRC-32 of the JSON without it. The first release wrote none.
	Checksum uint32 `json:"checksum,omitempty"`
}

func (i identity) checksum() uint32 {
	i.Checksum = 0
	text, _ := json.Marshal(i)
	return crc32.ChecksumIEEE(text)
}

func (i identity) encode() []byte {
	i.Checksum = i.checksum()
	text, _ := json.Marshal(i)
	return text
}

func readIdentity(root string) (found identity, err error) {
	path := filepath.Join(root, identityFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return found, err
	}
	err = json.Unmarshal(text, &found)
	if newer := catalog.FolderFormat.Check(root, found.Format); newer != nil {
		return identity{}, newer
	}
	if err != nil || (found.Checksum != 0 && found.Checksum != found.checksum()) {
		return identity{}, fmt.Errorf("%s is damaged; put it back from a copy, or empty the data folder and join the cluster as a new node; "+
			"on a single host, remove only that file and the folders raft, scratch, cache and sftp, "+
			"and run `dossier restore` with a backup file, or with --new-keys", path)
	}
	return found, nil
}

func (f *folder) saveIdentity() error {
	if err := renameio.WriteFile(f.path(identityFile), f.identity.encode(), 0o600); err != nil {
		return err
	}
	// The rename must last too: without its cluster, the next start would make the Raft log anew.
	root, err := os.Open(f.root)
	if err != nil {
		return err
	}
	return errors.Join(root.Sync(), root.Close())
}

// repairIdentity writes node.json again, unless it is as the running node has it.
func (f *folder) repairIdentity() (repaired bool, err error) {
	if text, _ := os.ReadFile(f.path(identityFile)); bytes.Equal(text, f.identity.encode()) {
		return false, nil
	}
	return true, f.saveIdentity()
}
