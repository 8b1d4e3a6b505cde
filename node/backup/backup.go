// Package backup saves the cluster's state outside Raft: in a file, and in a journal in the lake. Both hold a Backup,
// as JSON in zstd, and neither holds any data. journal.go explains how the journal is written and recovered from.
//
// Invariants:
//   - The cluster's keys are in the clear only in a backup file. In the lake they are sealed with a passphrase, or absent.
//   - A file that is truncated or damaged is never read as a state.
//   - Replay gives the latest state that the journal can prove, or an error. It never skips a step that a later one needs.
package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/coordinator/trust"
)

// Backup is a whole state, or in the journal the step from one state to a later one.
type Backup struct {
	Format int       `json:"format"`
	At     time.Time `json:"at"`
	// Keys are only ever in a file. Others may read the lake, so there they are sealed, or left out.
	Keys       *trust.Keys  `json:"keys,omitempty"`
	SealedKeys []byte       `json:"sealed_keys,omitempty"`
	Entry      *state.Entry `json:"entry"`
	Site       Site         `json:"site,omitzero"`
}

// Site is the --lake and --store of the node that wrote a whole state.
type Site struct {
	Lake  string `json:"lake"`
	Store string `json:"store"`
}

// NewWriter fails only on a bad option.
var encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))

// File is the content of a backup file.
func File(s *state.State, keys trust.Keys) []byte {
	return Backup{Keys: &keys, Entry: s.Snapshot()}.encode()
}

// encode relies on zstd's checksum to reveal a file that is truncated or damaged.
func (b Backup) encode() []byte {
	b.Format, b.At = catalog.BackupFormat.Under(b.Entry.Format), time.Now().UTC()
	text, _ := json.Marshal(b)
	return encoder.EncodeAll(text, nil)
}

var errDamaged = errors.New("it is cut short, damaged, or not from `dossier backup`")

// Read decodes a backup.
func Read(source io.Reader) (b Backup, err error) {
	unpacked, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return b, err
	}
	defer unpacked.Close()
	text, err := io.ReadAll(unpacked)
	if err == nil {
		err = json.Unmarshal(text, &b)
	}
	if newer := catalog.BackupFormat.Check("the backup", b.Format); newer != nil {
		return b, newer
	} else if err != nil || b.Entry == nil {
		return b, errDamaged
	}
	return b, nil
}

// Seal encrypts the keys as an OpenPGP message.
func Seal(keys trust.Keys, passphrase []byte) ([]byte, error) {
	var sealed bytes.Buffer
	plain, err := openpgp.SymmetricallyEncrypt(&sealed, passphrase, nil, nil)
	if err == nil {
		err = errors.Join(json.NewEncoder(plain).Encode(keys), plain.Close())
	}
	return sealed.Bytes(), err
}

// Unseal undoes Seal.
func Unseal(sealed, passphrase []byte) (keys trust.Keys, err error) {
	tried := false
	message, err := openpgp.ReadMessage(bytes.NewReader(sealed), nil, func([]openpgp.Key, bool) ([]byte, error) {
		if tried { // the library would otherwise ask again without end
			return nil, errors.New("wrong passphrase")
		}
		tried = true
		return passphrase, nil
	}, nil)
	var text []byte
	if err == nil {
		text, err = io.ReadAll(message.UnverifiedBody)
	}
	if err != nil {
		return keys, fmt.Errorf("the keys in the lake do not open with this --backup-passphrase-file (%w); give the one that the cluster had", err)
	}
	return keys, json.Unmarshal(text, &keys)
}
