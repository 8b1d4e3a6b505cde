package unwrap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

const armorStart = "-----BEGIN PGP "

// isPGP looks past the first packet's tag, since that alone is also a capital letter in EBCDIC.
func isPGP(start []byte) bool {
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte(armorStart)) {
		return true
	}
	if len(start) < 8 || start[0]&0x80 == 0 {
		return false
	}
	tag, body := start[0]>>2&0x0F, []int{2, 3, 5, 1}[start[0]&3]
	if newFormat := start[0]&0x40 != 0; newFormat {
		tag, body = start[0]&0x3F, 2
		if start[1] == 255 {
			body = 6
		} else if start[1] >= 192 && start[1] < 224 {
			body = 3
		}
	}
	const publicKeyed, passworded, signed, compressed, marker = 1, 3, 4, 8, 10
	firstBytes := map[byte]string{publicKeyed: "\x03\x06", passworded: "\x04\x05\x06", signed: "\x03\x06", compressed: "\x01\x02\x03"}
	return strings.IndexByte(firstBytes[tag], start[body]) >= 0 || (tag == marker && bytes.HasPrefix(start[body:], []byte("PGP")))
}

// openPGP checks the whole message before any of it is used, since its seal and signature come last.
func (w *walk) openPGP(m *Member) error {
	var packets io.Reader = m.Reader
	if start, _ := m.Peek(512); bytes.Contains(start, []byte(armorStart)) {
		block, err := armor.Decode(m.Reader)
		if err != nil {
			return Damaged(err)
		} else if block.Type != "PGP MESSAGE" {
			return problem("this is a key, a clear-signed text or a signature alone; send the data through `gpg --sign` or `gpg --sign --encrypt`")
		}
		packets = block.Body
	}
	message, err := openpgp.ReadMessage(packets, slices.Concat(w.Keys, w.Signers), nil, nil)
	if errors.Is(err, pgperrors.ErrKeyIncorrect) {
		return problem("the file is encrypted with a password, or to a key that is not in the nodes' --pgp-keys; encrypt it to the receiver's public key")
	} else if err != nil {
		return Damaged(err)
	}
	inner, err := m.inner(m.Name, message.UnverifiedBody)
	if err != nil {
		return err
	}
	_, _, err = inner.File()
	if err == nil && message.IsSigned && len(w.Signers) > 0 {
		inner.signed = true
		err = w.checkSignature(message)
	}
	if err != nil {
		if inner.cleanUp != nil {
			inner.cleanUp()
		}
		return err
	}
	return w.open(inner)
}

func (w *walk) checkSignature(message *openpgp.MessageDetails) error {
	switch {
	case message.SignedBy == nil || !slices.Contains(w.Signers, message.SignedBy.Entity):
		return problem("the signature is by key %016X, which is not among the sender's pgp_keys; "+
			"sign with one of those, or add this one to the model", message.SignedByKeyId)
	case message.SignatureError != nil:
		return problem("the signature is bad (%v); the file was changed on the way, or the key has ended, so sign it and send it again", message.SignatureError)
	}
	return nil
}

// ReadKeys reads the private keys that `gpg --export-secret-keys` wrote, armoured or not. Without a file there are none.
func ReadKeys(file, passphraseFile string) (openpgp.EntityList, error) {
	if file == "" {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read --pgp-keys: %w", err)
	}
	read := openpgp.ReadKeyRing
	if bytes.Contains(text, []byte(armorStart)) {
		read = openpgp.ReadArmoredKeyRing
	}
	keys, err := read(bytes.NewReader(text))
	if err != nil || len(keys) == 0 || slices.ContainsFunc(keys, func(key *openpgp.Entity) bool { return key.PrivateKey == nil }) {
		return nil, fmt.Errorf("--pgp-keys %s must hold private keys, as `gpg --export-secret-keys` writes them", file)
	}
	var passphrase []byte
	if passphraseFile != "" {
		if passphrase, err = os.ReadFile(passphraseFile); err != nil {
			return nil, fmt.Errorf("read --pgp-passphrase-file: %w", err)
		}
	}
	for _, key := range keys {
		if key.DecryptPrivateKeys(bytes.TrimRight(passphrase, "\r\n")) != nil {
			return nil, fmt.Errorf("key %s in --pgp-keys is locked; put its passphrase in --pgp-passphrase-file", key.PrimaryKey.KeyIdString())
		}
	}
	return keys, nil
}
