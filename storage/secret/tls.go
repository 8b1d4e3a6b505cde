package secret

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// TLSConfig gives the settings for TLS under a ca_file, or without one, under the host's CAs.
func TLSConfig(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return &tls.Config{}, nil
	}
	pem, err := os.ReadFile(caFile)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	} else if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("ca_file %s has no certificate; give it in PEM", caFile)
	}
	return config, nil
}
