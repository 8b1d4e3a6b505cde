package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

// rereadAfter is how often a site's PEM files are read at most, so that a busy port does not read them for each connection.
const rereadAfter = time.Second

// Credential is a certificate that keeps itself current, and the CA that peers must have theirs from.
type Credential struct {
	obtain func() (*tls.Certificate, *x509.CertPool, error)
	every  time.Duration

	mu          sync.Mutex
	certificate *tls.Certificate
	roots       *x509.CertPool
	obtainedAt  time.Time
	failure     error
}

// BuiltIn is a credential from the cluster's own CA, renewed after a third of its lifetime.
func BuiltIn(keys Keys, names []string, lifetime time.Duration) (*Credential, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(keys.PEM())
	return newCredential(lifetime/3, func() (*tls.Certificate, *x509.CertPool, error) {
		certificate, err := keys.Issue(names, lifetime)
		return certificate, roots, err
	})
}

// FromFiles is a site's own credential, which follows the PEM files as they are replaced. The CA file may be "".
func FromFiles(certFile, keyFile, caFile string) (*Credential, error) {
	return newCredential(rereadAfter, func() (*tls.Certificate, *x509.CertPool, error) {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
		roots := x509.NewCertPool()
		if caFile != "" {
			if text, err := os.ReadFile(caFile); err != nil {
				return nil, nil, fmt.Errorf("read --tls-ca: %w", err)
			} else if !roots.AppendCertsFromPEM(text) {
				return nil, nil, fmt.Errorf("--tls-ca %s holds no PEM certificate", caFile)
			}
		}
		return &certificate, roots, nil
	})
}

func newCredential(every time.Duration, obtain func() (*tls.Certificate, *x509.CertPool, error)) (*Credential, error) {
	c := &Credential{obtain: obtain, every: every}
	_, _, err := c.current()
	return c, err
}

// current keeps the last good certificate when a renewal fails, as it does between the writes of two files.
func (c *Credential) current() (*tls.Certificate, *x509.CertPool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Certificates live by the wall clock, so a jump of it renews them too.
	if now := time.Now().Round(0); now.Sub(c.obtainedAt).Abs() >= c.every {
		certificate, roots, err := c.obtain()
		c.obtainedAt, c.failure = now, err
		if err == nil {
			c.certificate, c.roots = certificate, roots
		}
	}
	return c.certificate, c.roots, c.failure
}

// Status gives the end of the certificate in use, and why the latest renewal failed, if it did.
func (c *Credential) Status() (expiry time.Time, err error) {
	certificate, _, err := c.current()
	return certificate.Leaf.NotAfter, err
}

// ServerConfig is for one connection, since the next may have another certificate.
func (c *Credential) ServerConfig(clients tls.ClientAuthType) *tls.Config {
	certificate, roots, _ := c.current()
	return &tls.Config{
		Certificates: []tls.Certificate{*certificate}, ClientCAs: roots, ClientAuth: clients, MinVersion: tls.VersionTLS12,
		SessionTicketsDisabled: clients != tls.NoClientCert,
	}
}

// ClientConfig is for one connection to the node at HOST:PORT.
func (c *Credential) ClientConfig(address string) *tls.Config {
	certificate, roots, _ := c.current()
	host, _, _ := net.SplitHostPort(address)
	return &tls.Config{Certificates: []tls.Certificate{*certificate}, RootCAs: roots, ServerName: host, MinVersion: tls.VersionTLS13}
}

// SuitsPeers says why other nodes would refuse the certificate from a node at this host, if they would.
func (c *Credential) SuitsPeers(host string) error {
	certificate, roots, _ := c.current()
	chain := x509.NewCertPool()
	for _, der := range certificate.Certificate[1:] {
		if parsed, err := x509.ParseCertificate(der); err == nil {
			chain.AddCert(parsed)
		}
	}
	for _, use := range []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth} {
		options := x509.VerifyOptions{DNSName: host, Roots: roots, Intermediates: chain, KeyUsages: []x509.ExtKeyUsage{use}}
		if _, err := certificate.Leaf.Verify(options); err != nil {
			return fmt.Errorf("other nodes would refuse --tls-cert: %w; it must come from --tls-ca, name %s, and allow both server and client use", err, host)
		}
	}
	return nil
}

// PinnedConfig is for a node that knows only the pin of the built-in CA.
func PinnedConfig(pin string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // the usual check wants the CA beforehand; the one below replaces it
		VerifyConnection: func(connection tls.ConnectionState) error {
			chain, roots := connection.PeerCertificates, x509.NewCertPool()
			ca := chain[len(chain)-1]
			if (Keys{CA: ca.Raw}).Pin() != pin {
				return ErrWrongCA
			}
			roots.AddCert(ca)
			_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots})
			return err
		},
	}
}

// ErrWrongCA says that a server is not from the pinned CA.
var ErrWrongCA = errors.New("its certificate is not from the cluster that made the token; " +
	"check --join, and give --tls-ca if that cluster uses the site's certificates")
