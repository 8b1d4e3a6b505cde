package node

import (
	"crypto/tls"
	"fmt"
	"net"

	"dossier/client"
	"dossier/node/api"
)

// listen opens the API's port and returns its URL. Plain HTTP stays on loopback.
func listen(config Config) (net.Listener, string, error) {
	var secure *tls.Config
	if config.TLSCert != "" || config.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	} else if client.SchemeFor(config.HTTP) != "http" {
		return nil, "", fmt.Errorf("--http %s is not a loopback address, so it needs TLS; give --tls-cert and --tls-key", config.HTTP)
	}
	address, err := net.ResolveTCPAddr("tcp", config.HTTP)
	if err != nil {
		return nil, "", fmt.Errorf("--http: %w; give HOST:PORT", err)
	}
	tcp, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; stop what has that port, or give --http another", err)
	}
	if secure != nil {
		return tls.NewListener(api.Lingering(tcp), secure), "https://" + tcp.Addr().String(), nil
	}
	return api.Lingering(tcp), "http://" + tcp.Addr().String(), nil
}
