package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const (
	dialTimeout = 5 * time.Second
	ioTimeout   = 30 * time.Second
	idleClients = 8
	// A client keeps its key for wire encryption for life, and the key expires.
	clientLifetime = time.Hour
)

// clientPool lends each operation a client of its own. A client makes one
// NameNode call at a time, so a shared one would let a stuck call stall the rest.
type clientPool struct {
	options hdfs.ClientOptions
	// login is nil without Kerberos.
	login *nameNodeLogin
	idle  chan pooledClient
}

// dial sets a deadline, since the client library sets none until its handshake with a DataNode has ended.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err == nil {
		_ = conn.SetDeadline(time.Now().Add(ioTimeout)) // it fails only on a closed connection
	}
	return conn, err
}

type pooledClient struct {
	*hdfs.Client
	// probed is when it was last found to have the active NameNode.
	born, probed time.Time
}

// discard does not wait, since closing a client waits for any call that is stuck in a frozen NameNode.
func (c pooledClient) discard() {
	go func() { _ = c.Close() }()
}

// with runs an operation that may be repeated. An idle client may have lost its
// NameNode since its last use, so if it fails, the operation is tried once more on a new client.
func (p *clientPool) with(ctx context.Context, operation func(*hdfs.Client) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case client := <-p.idle:
		if !p.stillActive(&client) {
			client.discard()
		} else if err := p.run(client, operation); err == nil || errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			return err
		}
	default:
	}
	client, err := p.connect(ctx)
	if err != nil {
		return err
	}
	return p.run(client, operation)
}

// run closes a client that failed, which also ends its leases and its memory of which NameNodes to avoid.
func (p *clientPool) run(client pooledClient, operation func(*hdfs.Client) error) error {
	err := operation(client.Client)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		client.discard()
		return explain(fmt.Errorf("HDFS: %w", err))
	}
	if time.Since(client.born) < clientLifetime {
		select {
		case p.idle <- client:
			return err
		default:
		}
	}
	client.discard()
	return err
}

// remedies pairs a part of an error's text with what to do about it. The client passes on most causes as text only.
var remedies = [][2]string{
	{"SIMPLE authentication is not enabled", "HDFS requires Kerberos, so give --hadoop-conf and --keytab"},
	{"AuthorizationException", "allow Dossier's user in security.client.protocol.acl, in hadoop-policy.xml"},
	{"GSS initiate failed", "check that this host's clock agrees with the NameNode's, and that the NameNode's keytab is current"},
	{loginFailed, ""},
	{"DECRYPT_EEK", "allow Dossier's user to do that with the zone's key, in kms-acls.xml or in Ranger"},
	{"kms: Post", "check that the KMS runs, that this host reaches it, and that the host's CAs include that of its certificate"},
	{"bad kms auth status", "the KMS refuses the login, so check that it has the key of its principal HTTP/HOST"},
	{"invalid qop", "give dfs.data.transfer.protection the DataNodes' value in --hadoop-conf"},
	{"permission denied", "make the lake's folder, and give it to Dossier's user with `hdfs dfs -chown`"},
	{"SafeModeException", "the NameNode is in safe mode, so see `hdfs dfsadmin -safemode get`"},
	{"StandbyException", "no NameNode is active, so list them all in --lake, and see `hdfs haadmin -getAllServiceState`"},
	{"ObserverRetryOnActiveException", "this NameNode is an Observer, so list them all in --lake, and see `hdfs haadmin -getAllServiceState`"},
	{"could only be written to", "too few DataNodes are up or have room, so see `hdfs dfsadmin -report`"},
	{"no available namenodes", "check that the NameNode runs, and --lake"},
	{"unexpected sequence number", "if HDFS requires Kerberos, give --hadoop-conf and --keytab"},
}

func explain(err error) error {
	text := err.Error()
	if remote := hdfs.Error(nil); errors.As(err, &remote) {
		text += remote.Message()
	}
	if refusal := unsupported(text); refusal != nil {
		return refusal
	}
	i := slices.IndexFunc(remedies, func(remedy [2]string) bool { return strings.Contains(text, remedy[0]) })
	if i < 0 || remedies[i][1] == "" {
		return err
	}
	return fmt.Errorf("%w; %s", err, remedies[i][1])
}

func (p *clientPool) close() error {
	var err error
	for {
		select {
		case client := <-p.idle:
			err = errors.Join(err, client.Close())
		default:
			if p.login != nil {
				p.login.Close()
			}
			return err
		}
	}
}
