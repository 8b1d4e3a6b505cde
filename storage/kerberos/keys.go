package kerberos

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"hash"
	"slices"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/common"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
)

const blockBytes = aes.BlockSize

var zeroBlock [blockBytes]byte

// keys encrypt and sign what goes one way, by RFC 3962 or RFC 8009.
// gokrb5 can do the same, but derives its keys anew for each message, which costs more than a lookup does.
type keys struct {
	block               cipher.Block
	integrity, checksum hash.Hash
	sumBytes            int
	// RFC 8009 signs the ciphertext, and RFC 3962 the plain text.
	signsCiphertext bool
	sum             [64]byte
}

// aesType refuses the older types, whose tokens have other forms.
func aesType(key types.EncryptionKey) (etype.EType, error) {
	if !slices.Contains(aesTypes, key.KeyType) {
		return nil, fmt.Errorf("the Kerberos session key is of type %d; give the server's principal AES keys, and allow AES in krb5.conf", key.KeyType)
	}
	return crypto.GetEtype(key.KeyType)
}

func deriveKeys(key types.EncryptionKey, usage uint32) (*keys, error) {
	kind, err := aesType(key)
	if err != nil {
		return nil, err
	}
	var derived [3][]byte
	for i, purpose := range [][]byte{common.GetUsageKe(usage), common.GetUsageKi(usage), common.GetUsageKc(usage)} {
		if derived[i], err = kind.DeriveKey(key.KeyValue, purpose); err != nil {
			return nil, err
		}
	}
	block, err := aes.NewCipher(derived[0])
	return &keys{
		block: block, integrity: hmac.New(kind.GetHashFunc(), derived[1]), checksum: hmac.New(kind.GetHashFunc(), derived[2]),
		sumBytes:        kind.GetHMACBitLength() / 8,
		signsCiphertext: key.KeyType == etypeID.AES128_CTS_HMAC_SHA256_128 || key.KeyType == etypeID.AES256_CTS_HMAC_SHA384_192,
	}, err
}

// digest is valid until the next one.
func (k *keys) digest(mac hash.Hash, first, second []byte) []byte {
	mac.Reset()
	mac.Write(first)
	mac.Write(second)
	return mac.Sum(k.sum[:0])[:k.sumBytes]
}

func (k *keys) sign(message, header []byte) []byte { return k.digest(k.checksum, message, header) }

// seal appends a block of noise, the message and the header, all encrypted, and then their checksum.
func (k *keys) seal(dst, message, header []byte) []byte {
	start := len(dst)
	dst = slices.Grow(dst, blockBytes+len(message)+len(header)+k.sumBytes)
	dst = append(append(append(dst, zeroBlock[:]...), message...), header...)
	text := dst[start:]
	_, _ = rand.Read(text[:blockBytes]) // it never fails
	if k.signsCiphertext {
		k.encrypt(text)
		return append(dst, k.digest(k.integrity, zeroBlock[:], text)...)
	}
	sum := k.digest(k.integrity, nil, text)
	k.encrypt(text)
	return append(dst, sum...)
}

// open undoes seal, in place.
func (k *keys) open(sealed []byte) ([]byte, bool) {
	end := len(sealed) - k.sumBytes
	if end <= blockBytes {
		return nil, false
	}
	text := sealed[:end]
	var sum []byte
	if k.signsCiphertext {
		sum = k.digest(k.integrity, zeroBlock[:], text)
		k.decrypt(text)
	} else {
		k.decrypt(text)
		sum = k.digest(k.integrity, nil, text)
	}
	return text[blockBytes:], hmac.Equal(sum, sealed[end:])
}

// lastBlocks splits a text of more than one block before its last one, which may be short, and also gives the block before that.
func lastBlocks(text []byte) (whole, previous, last []byte) {
	end := (len(text) - 1) / blockBytes * blockBytes
	return text[:end], text[end-blockBytes : end], text[end:]
}

// encrypt is CBC with ciphertext stealing: the last block is padded with zeros, the last two change places, and the text keeps its length.
func (k *keys) encrypt(text []byte) {
	whole, previous, last := lastBlocks(text)
	cipher.NewCBCEncrypter(k.block, zeroBlock[:]).CryptBlocks(whole, whole)
	stolen := [blockBytes]byte(previous)
	subtle.XORBytes(previous, previous, last)
	k.block.Encrypt(previous, previous)
	copy(last, stolen[:])
}

func (k *keys) decrypt(text []byte) {
	whole, previous, last := lastBlocks(text)
	k.block.Decrypt(previous, previous)
	var stolen [blockBytes]byte
	copy(stolen[:], last)
	subtle.XORBytes(last, last, previous)
	copy(previous, stolen[:len(last)])
	cipher.NewCBCDecrypter(k.block, zeroBlock[:]).CryptBlocks(whole, whole)
}
