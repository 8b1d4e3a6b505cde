package rpc

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"dossier/storage/kerberos"
	"dossier/storage/sitefile"
)

// Site says how to reach a site's HBase. The zero value suits one without Kerberos or TLS.
type Site struct {
	// Conf is the folder that has hbase-site.xml.
	Conf string
	// CA, Cert and Key are PEM files, for TLS.
	CA, Cert, Key string
	Login         kerberos.Credentials
}

// quorumOf gives each ZooKeeper server its port.
func quorumOf(p sitefile.Settings, servers string) string {
	list := strings.Fields(strings.ReplaceAll(cmp.Or(servers, p.Get("hbase.zookeeper.quorum")), ",", " "))
	for i, server := range list {
		if _, _, err := net.SplitHostPort(server); err != nil {
			list[i] = net.JoinHostPort(strings.Trim(server, "[]"), cmp.Or(p.Get("hbase.zookeeper.property.clientPort"), "2181"))
		}
	}
	return strings.Join(list, ",")
}

// security is how each connection is secured. Its zero value is not at all.
type security struct {
	tls   *tls.Config
	login *kerberos.Login
	// principals has that of each service, perhaps with _HOST.
	principals map[service]string
	wanted     []kerberos.Protection
}

var principalProperties = map[service]string{
	masterService: "hbase.master.kerberos.principal", regionService: "hbase.regionserver.kerberos.principal",
	adminService: "hbase.regionserver.kerberos.principal",
}

func (s Site) security(p sitefile.Settings) (sec security, err error) {
	for _, name := range []string{"hbase.client.netty.tls.enabled", "hbase.security.authentication"} {
		if p.IsUnresolved(name) {
			return sec, fmt.Errorf("%s in %s/hbase-site.xml refers to a setting that the file lacks; write its value there", name, s.Conf)
		}
	}
	if strings.EqualFold(p.Get("hbase.client.netty.tls.enabled"), "true") {
		if sec.tls, err = s.tlsConfig(); err != nil {
			return sec, err
		}
	} else if s.CA+s.Cert+s.Key != "" {
		return sec, errors.New("--hbase-ca, --hbase-cert and --hbase-key need --hbase-conf, with hbase.client.netty.tls.enabled=true in its hbase-site.xml")
	}
	if !strings.EqualFold(p.Get("hbase.security.authentication"), "kerberos") {
		return sec, nil
	}
	if s.Login.Keytab == "" {
		return sec, fmt.Errorf("HBase requires Kerberos, as %s/hbase-site.xml says; give --keytab", s.Conf)
	}
	sec.principals = map[service]string{}
	for service, name := range principalProperties {
		sec.principals[service] = p.Get(name)
		if sec.principals[service] == "" {
			return sec, fmt.Errorf("%s/hbase-site.xml lacks %s; copy it from the servers' own file", s.Conf, name)
		}
	}
	if sec.wanted, err = kerberos.ParseProtections(cmp.Or(p.Get("hbase.rpc.protection"), "authentication")); err != nil {
		return sec, fmt.Errorf("hbase.rpc.protection in %s/hbase-site.xml: %w", s.Conf, err)
	}
	sec.login, err = kerberos.Open(s.Login)
	return sec, err
}

func (s Site) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if text, err := os.ReadFile(s.CA); err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--hbase-ca %s is not a PEM file of certificates that this user can read; export one with `keytool -exportcert -rfc`", s.CA)
		}
	}
	if s.Cert+s.Key == "" {
		return config, nil
	}
	// Each connection reads the files, so a new certificate needs no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(s.Cert, s.Key)
		if err != nil {
			return nil, fmt.Errorf("%w; give --hbase-cert and --hbase-key a certificate and its key, as PEM files", err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}
