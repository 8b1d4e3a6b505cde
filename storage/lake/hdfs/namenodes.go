package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// The client library goes on to the next NameNode only if one refuses the connection or says that it is a standby.
// It waits out its whole timeout on a frozen one. It stays with an Observer, which refuses writes and may give old
// answers to reads. So where there are several, a client is used only while a probe shows that it has the active one.
const (
	// headStart is how long a connection is waited for before another is begun beside it, from the next NameNode.
	headStart = 250 * time.Millisecond
	// probeEvery is how long a probe's answer holds. A failover takes longer.
	probeEvery = time.Second
	// probePatience is how long an idle client has to answer before a new one replaces it.
	probePatience = 2 * time.Second
	// probedPath is never made.
	probedPath = "/.dossier-probe/absent"
)

// probe sends a write that changes nothing, since only the active NameNode looks at a write.
func probe(client *hdfs.Client) error {
	err := client.Chmod(probedPath, 0)
	if remote := hdfs.Error(nil); errors.As(err, &remote) {
		if strings.HasSuffix(remote.Exception(), ".ObserverRetryOnActiveException") || strings.Contains(remote.Message(), "still not started") {
			return err
		}
		return nil // the active one has its own reason, such as safe mode, in which reads still work
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

func (p *clientPool) hasSeveralNameNodes() bool { return len(p.options.Addresses) > 1 }

// stillActive reports whether an idle client may be used.
func (p *clientPool) stillActive(client *pooledClient) bool {
	if !p.hasSeveralNameNodes() || time.Since(client.probed) < probeEvery {
		return true
	}
	answer := make(chan error, 1)
	go func() { answer <- probe(client.Client) }()
	select {
	case err := <-answer:
		client.probed = time.Now()
		return err == nil
	case <-time.After(probePatience):
		return false
	}
}

// connect gives the first client to reach the active NameNode, or else the first failure.
func (p *clientPool) connect(ctx context.Context) (pooledClient, error) {
	type attempt struct {
		client pooledClient
		err    error
	}
	attempts, over := make(chan attempt), make(chan struct{})
	defer close(over)
	try := func(first int) {
		client, err := p.connectFrom(first)
		select {
		case attempts <- attempt{client, err}:
		case <-over:
			if err == nil {
				client.discard()
			}
		}
	}
	var failure error
	for begun, failed := 0, 0; failed < len(p.options.Addresses); {
		var next <-chan time.Time
		if begun < len(p.options.Addresses) {
			go try(begun)
			begun++
			next = time.After(headStart)
		}
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.client, nil
			}
			failed++
			failure = cmp.Or(failure, a.err)
		case <-next:
		case <-ctx.Done():
			return pooledClient{}, ctx.Err()
		}
	}
	return pooledClient{}, explain(fmt.Errorf("connect to HDFS at %s: %w", strings.Join(p.options.Addresses, ","), failure))
}

// connectFrom gives the client all the NameNodes, so that it can follow a failover in the middle of an operation.
func (p *clientPool) connectFrom(first int) (pooledClient, error) {
	options := p.options
	options.Addresses = slices.Concat(options.Addresses[first:], options.Addresses[:first])
	connected, err := hdfs.NewClient(options)
	if err != nil {
		return pooledClient{}, err
	}
	p.prepareForKMS(connected)
	client := pooledClient{Client: connected, born: time.Now(), probed: time.Now()}
	if p.hasSeveralNameNodes() {
		if err := probe(connected); err != nil {
			client.discard()
			return pooledClient{}, err
		}
	}
	return client, nil
}
