package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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
	idle    chan pooledClient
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
	{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know this principal, so check --principal against `klist -k`"},
	{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "the KDC does not know the NameNode's principal, so check dfs.namenode.kerberos.principal and the NameNode's host name"},
	{"KRB_AP_ERR_SKEW", "this host's clock is too far from the KDC's, so set it by NTP"},
	{"Networking_Error", "check that the KDC runs, and --krb5-conf"},
	{"ecrypting_Error", "the keytab is out of date or is for another principal, so export it again"},
	{"KDC_ERR_PREAUTH_FAILED", "the keytab is out of date, so export it again"},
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
	for _, remedy := range remedies {
		if strings.Contains(text, remedy[0]) {
			return fmt.Errorf("%w; %s", err, remedy[1])
		}
	}
	return err
}

func (p *clientPool) close() error {
	var err error
	for {
		select {
		case client := <-p.idle:
			err = errors.Join(err, client.Close())
		default:
			return err
		}
	}
}
