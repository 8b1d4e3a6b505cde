package node

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/google/renameio/v2"

	"dossier/client"
	"dossier/coordinator/trust"
	"dossier/node/api"
)

func bind(flag, address string) (*net.TCPListener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give HOST:PORT", flag, err)
	}
	tcp, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what has that port, or give %s another", err, flag)
	}
	return tcp, nil
}

func (n *Node) bindIfGiven(flag, address string) (tcp *net.TCPListener, bound string, err error) {
	if address == "" {
		return nil, "", nil
	}
	if tcp, err = bind(flag, address); err != nil {
		return nil, "", err
	}
	n.opened = append(n.opened, tcp)
	return tcp, tcp.Addr().String(), nil
}

// siteCredential is nil unless the site gives its own certificate.
func (c Config) siteCredential() (*trust.Credential, error) {
	if c.TLSCert == "" && c.TLSKey == "" && c.TLSCA == "" {
		return nil, nil
	} else if c.TLSCert == "" || c.TLSKey == "" {
		return nil, errors.New("give both --tls-cert and --tls-key, or no --tls- file at all for the built-in CA")
	}
	credential, err := trust.FromFiles(c.TLSCert, c.TLSKey, c.TLSCA)
	if err == nil && c.TLSCA != "" && c.Cluster != "" {
		err = credential.SuitsPeers(hostOf(c.Cluster))
	}
	return credential, err
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// securePorts sets the API's URL, and gives the API and the SQL port TLS. A port on loopback gets it only if the site has its own certificate.
func (n *Node) securePorts(tcp *net.TCPListener, credential *trust.Credential) (err error) {
	needsTLS := func(address string) bool {
		return address != "" && (credential != nil || client.SchemeFor(address) == "https")
	}
	bound, secureAPI, securePG := tcp.Addr().(*net.TCPAddr), needsTLS(n.config.HTTP), needsTLS(n.config.PG)
	n.listener = api.Lingering(tcp)
	n.URL = "http://" + bound.String()
	if !secureAPI && !securePG {
		return nil
	}
	host := hostOf(n.config.HTTP)
	if bound.IP.IsUnspecified() {
		host = cmp.Or(hostOf(n.config.Cluster), "localhost")
	}
	n.CAFile = n.config.TLSCA
	if credential == nil {
		keys := n.folder.identity.Keys
		names := slices.Concat([]string{host, cmp.Or(hostOf(n.config.PG), host)}, n.config.TLSNames, ownNames())
		if credential, err = trust.BuiltIn(keys, names, n.config.CertificateLifetime); err != nil {
			return err
		}
		n.CAFile = n.folder.path("ca.pem")
		_, err = os.Stat(n.CAFile)
		if errors.Is(err, fs.ErrNotExist) {
			err = renameio.WriteFile(n.CAFile, keys.PEM(), 0o644)
		}
	}
	n.site.Certificates = append(n.site.Certificates, credential)
	config := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return credential.ServerConfig(tls.NoClientCert), nil }}
	if secureAPI {
		n.listener = tls.NewListener(n.listener, config)
		n.URL = "https://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
	}
	if securePG {
		n.pgTLS = config
	}
	return err
}

// ownNames are the names and addresses by which clients may know this host.
func ownNames() []string {
	host, _ := os.Hostname()
	names := []string{"localhost", cmp.Or(host, "localhost")}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			names = append(names, network.IP.String())
		}
	}
	return names
}
