package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dossier/client"
	"dossier/coordinator/trust"
	"dossier/node"
	"dossier/tests/harness"
)

// presented is the certificate of the server at the address.
func presented(t *testing.T, address string) (leaf *x509.Certificate) {
	conn, _ := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(s tls.ConnectionState) error {
		leaf = s.PeerCertificates[0]
		return nil
	}})
	if leaf == nil {
		t.Fatalf("%s does not speak TLS", address)
	} else if conn != nil {
		_ = conn.Close()
	}
	return leaf
}

// greeting is what a node's cluster port answers to a client with those certificates, which lacks the cluster's secret.
func greeting(m *member, certificates ...tls.Certificate) string {
	conn, err := tls.Dial("tcp", m.Running.Address, &tls.Config{InsecureSkipVerify: true, Certificates: certificates, NextProtos: []string{"dossier-call/1"}})
	harness.Check(m.cluster, err)
	defer conn.Close()
	_, _ = io.WriteString(conn, `{"To":"`+m.id()+`"}`)
	answer, err := io.ReadAll(conn)
	return errors.Join(errors.New(string(answer)), err).Error()
}

func TestBuiltInCertificatesServeEveryPortAndRenewThemselves(t *testing.T) {
	c := start(t, "ab", func(config *node.Config) { config.HTTP, config.CertificateLifetime = "0.0.0.0:0", 9*time.Second })
	m := c.nodes[0]
	api := strings.TrimPrefix(m.Address, "https://")
	_, err := (&client.Client{Address: m.Address, Token: m.Token}).Health(harness.Context(t))
	refused(t, err, "DOSSIER_CA")
	trusting, err := client.Connect(m.Address, m.Token, c.nodes[1].Running.CAFile)
	harness.Check(t, err)
	_, err = trusting.Health(harness.Context(t))
	harness.Check(t, err)
	if got := greeting(m); !strings.Contains(got, "certificate required") {
		t.Errorf("a client without a certificate got %q", got)
	}

	for _, address := range []string{api, m.Running.Address} {
		first := presented(t, address)
		harness.Eventually(t, "it is renewed", func() bool { return presented(t, address).NotAfter.After(first.NotAfter) })
	}
	c.add().awaitHealth("a node joins after the renewal", healthy(3, 1))
}

func TestASitesCertificatesAreUsedAndReloaded(t *testing.T) {
	siteCA, err := trust.NewKeys("site")
	harness.Check(t, err)
	folder := t.TempDir()
	write := func(name, kind string, der []byte) {
		harness.Check(t, os.WriteFile(filepath.Join(folder, name), pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	issue := func(name string, lifetime time.Duration) tls.Certificate {
		certificate, err := siteCA.Issue([]string{name}, lifetime)
		harness.Check(t, err)
		key, _ := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
		write("cert", "CERTIFICATE", certificate.Leaf.Raw)
		write("key", "PRIVATE KEY", key)
		return *certificate
	}
	write("ca", "CERTIFICATE", siteCA.CA)
	first := issue("127.0.0.1", time.Hour)
	c := start(t, "abc", func(config *node.Config) {
		config.TLSCert, config.TLSKey, config.TLSCA = folder+"/cert", folder+"/key", folder+"/ca"
	})
	m := c.nodes[1]
	if !presented(t, m.Running.Address).Equal(first.Leaf) {
		t.Error("the cluster port has another certificate")
	}
	if got := greeting(m, first); !strings.Contains(got, "another cluster") {
		t.Errorf("a host that only has a certificate of the site's got %q", got)
	}
	doctor := func() string { return m.Request("POST", "/v1/admin/doctor", "").Body }
	if !strings.Contains(doctor(), "it expires at") {
		t.Error("doctor does not warn of the expiry")
	}

	write("key", "PRIVATE KEY", []byte("half written"))
	harness.Eventually(t, "the bad key is noticed", func() bool { return strings.Contains(doctor(), "the one before stays in use") })
	second := issue("127.0.0.1", 1000*time.Hour)
	for _, address := range []string{m.Running.Address, strings.TrimPrefix(m.Address, "https://")} {
		harness.Eventually(t, "the new certificate is used", func() bool { return presented(t, address).Equal(second.Leaf) })
	}
	expect(t, m.put("1.csv", "renewed"), 200, "served")

	misnamed := c.prepare()
	issue("elsewhere.example", time.Hour)
	misnamed.refusedToStart("other nodes would refuse")
}
