package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"
)

const diagnosisTimeout = 2 * time.Second

// Diagnose finds what a failed call cannot tell. A server that takes only TLS hangs up on others without a word, so this offers it TLS.
func (c *Client) Diagnose(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
	defer cancel()
	if c.pool.tls != nil {
		return nil
	}
	// If the server answers in the clear, the failure has another cause.
	if _, err := c.readMeta(ctx, "hbase:namespace", nil); !errors.Is(err, errLost) && !errors.Is(err, errMalformed) {
		return nil
	}
	if address, err := c.meta.address(ctx); err == nil && speaksTLS(ctx, address) {
		return fmt.Errorf("HBase at %s takes only TLS; give --hbase-conf an hbase-site.xml that sets hbase.client.netty.tls.enabled to true", address)
	}
	return nil
}

func speaksTLS(ctx context.Context, address string) bool {
	conn, err := (&tls.Dialer{}).DialContext(ctx, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	alert, _ := errors.AsType[*net.OpError](err)
	return err == nil || errors.As(err, new(*tls.CertificateVerificationError)) || alert != nil && alert.Op == "remote error"
}

// Security says how the client is known to HBase, and what protects its calls, as the server of hbase:meta has agreed.
func (c *Client) Security(ctx context.Context) (string, error) {
	address, err := c.meta.address(ctx)
	if err != nil {
		return "", err
	}
	connection, err := c.pool.connect(ctx, endpoint{address, regionService, Quick})
	if err != nil {
		return "", atServer(address, err)
	}
	text := "without a login"
	if c.pool.login != nil {
		text = fmt.Sprintf("as %s with %s", c.pool.login.Principal(), connection.level)
	}
	if c.pool.tls != nil {
		text += ", over TLS"
	}
	return text, nil
}

// User is the name that HBase's grants must have, if the site maps principals to users in the usual way.
func (c *Client) User() string {
	if c.pool.login == nil {
		return simpleUser
	}
	return c.pool.login.User()
}
