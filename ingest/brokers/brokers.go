// Package brokers makes a Kafka client from the model's settings: addresses, SASL and TLS.
//
// Sources and replicas both use it, so those settings mean the same for each.
// The password and certificates are read when the client is made.
package brokers

import (
	"crypto/tls"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"dossier/model"
	"dossier/storage/secret"
)

// Connect makes a client, which reaches the brokers only when it is used.
func Connect(b model.Brokers, secrets *secret.Reader, options ...kgo.Opt) (*kgo.Client, error) {
	password, err := secrets.Read(b.Password)
	if err != nil {
		return nil, err
	}
	options = append(options, kgo.SeedBrokers(b.Addresses...), kgo.ClientID("dossier"))
	switch login := (scram.Auth{User: b.User, Pass: password}); b.SASL {
	case "plain":
		options = append(options, kgo.SASL(plain.Auth{User: b.User, Pass: password}.AsMechanism()))
	case "scram-sha-256":
		options = append(options, kgo.SASL(login.AsSha256Mechanism()))
	case "scram-sha-512":
		options = append(options, kgo.SASL(login.AsSha512Mechanism()))
	}
	if b.TLS {
		config, err := tlsOf(b)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	return kgo.NewClient(options...)
}

func tlsOf(b model.Brokers) (*tls.Config, error) {
	config, err := secret.TLSConfig(b.CAFile)
	if err != nil {
		return nil, err
	}
	if b.CertFile != "" {
		own, err := tls.LoadX509KeyPair(b.CertFile, b.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}
