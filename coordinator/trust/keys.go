// Package trust holds a cluster's keys, and the certificates that nodes present to each other and to clients.
//
// Invariants:
//   - Every member has the same Keys. A key for any one purpose is derived from their secret, and serves no other.
//   - A Credential renews itself when it is used. If a renewal fails, the last good certificate stays in use.
package trust

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

const (
	caLifetime = 30 * 365 * 24 * time.Hour
	// backdating lets a node whose clock is behind accept a new certificate.
	backdating = 24 * time.Hour
)

// Keys are what every member of a cluster holds. Each node signs its own
// certificates with them, so renewal needs neither a leader nor a restart.
type Keys struct {
	CA     []byte `json:"ca"`     // DER
	CAKey  []byte `json:"ca_key"` // SEC 1
	Secret []byte `json:"secret"`
}

// NewKeys makes the keys of a new cluster.
func NewKeys(cluster string) (Keys, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Keys{}, err
	}
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Dossier cluster " + cluster}, NotBefore: time.Now().Add(-backdating), NotAfter: time.Now().Add(caLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	keys := Keys{Secret: []byte(rand.Text() + rand.Text())}
	var keyErr error
	keys.CA, err = x509.CreateCertificate(rand.Reader, ca, ca, key.Public(), key)
	keys.CAKey, keyErr = x509.MarshalECPrivateKey(key)
	return keys, errors.Join(err, keyErr)
}

// PEM is the CA's certificate, as clients want it.
func (k Keys) PEM() []byte { return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: k.CA}) }

// Pin is a hash of the CA, so that a node which has yet to join can tell the cluster from an impostor.
func (k Keys) Pin() string {
	sum := sha256.Sum256(k.CA)
	return hex.EncodeToString(sum[:16])
}

// Derive gives a 32-byte key that serves one purpose only.
func (k Keys) Derive(purpose string) []byte {
	key, _ := hkdf.Key(sha256.New, k.Secret, nil, purpose, 32) // it fails only for other lengths
	return key
}

// Sealer encrypts small messages for one purpose, under random nonces. Any member can open them.
func (k Keys) Sealer(purpose string) cipher.AEAD {
	block, _ := aes.NewCipher(k.Derive(purpose)) // both fail only for other sizes
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	return sealer
}

// Issue signs a certificate for the host names and addresses, with a fresh key.
func (k Keys) Issue(names []string, lifetime time.Duration) (*tls.Certificate, error) {
	ca, caErr := x509.ParseCertificate(k.CA)
	caKey, caKeyErr := x509.ParseECPrivateKey(k.CAKey)
	key, keyErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, caKeyErr, keyErr); err != nil {
		return nil, err
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Dossier node"}, NotBefore: time.Now().Add(-backdating), NotAfter: time.Now().Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, name := range names {
		if ip := net.ParseIP(name); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, name)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	if err == nil {
		leaf, err = x509.ParseCertificate(der)
	}
	return &tls.Certificate{Certificate: [][]byte{der, k.CA}, PrivateKey: key, Leaf: leaf}, err
}
