// Package hdfs is the lake in HDFS, with Kerberos, encryption zones and failover between NameNodes. It needs no JVM.
//
// Invariants:
//   - Put returns once every block is synced on the DataNodes, the file is closed, and the NameNode gives its full size.
//   - Open makes a whole local copy. The cache starts empty, and Evict or Remove drops a copy.
//   - Each operation has a client to itself, and a client that has failed is not used again.
//   - With Kerberos, every call to a NameNode has the protection that was agreed, which is never less than hadoop.rpc.protection asks.
//   - Among several NameNodes, a client is used only while a recent probe shows that it has the active one.
package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/colinmarc/hdfs/v2"

	"dossier/storage/lake"
)

// Lake is a lake in a folder of HDFS. Most reads go through whole local copies, because each seek in HDFS opens a connection.
type Lake struct {
	root    string
	clients *clientPool
	copies  *localCopies
}

// Open opens the lake at hdfs://[USER@]HOST:PORT/PATH or hdfs://NAMESERVICE/PATH. It connects on first use.
func Open(location *url.URL, cache Cache, site Site) (*Lake, error) {
	options, login, err := site.clientOptions(location)
	if err != nil {
		return nil, err
	}
	copies, err := newLocalCopies(cache)
	clients := &clientPool{options: options, login: login, idle: make(chan pooledClient, idleClients)}
	return &Lake{root: path.Clean(location.Path), clients: clients, copies: copies}, err
}

// The NameNode offers a dead DataNode for minutes, and the client can neither
// pass over it nor replace it. So a failed write starts again on two DataNodes,
// until it draws live ones, and the NameNode then makes the other copies.
const (
	writeAttempts = 16
	fewestCopies  = 2
)

// Put implements lake.Lake.
func (l *Lake) Put(ctx context.Context, name, local string) error {
	source, err := os.Open(local)
	if err != nil {
		return err
	}
	defer source.Close()
	var size int64
	err = l.clients.with(ctx, func(client *hdfs.Client) error {
		defaults, err := client.ServerDefaults()
		if err != nil {
			return err
		}
		target, copies := path.Join(l.root, name), defaults.Replication
		for attempt := 1; ; attempt++ {
			size, err = upload(ctx, client, io.NewSectionReader(source, 0, math.MaxInt64), target, copies, defaults.BlockSize)
			if err == nil && copies < defaults.Replication {
				return client.SetReplication(target, uint16(defaults.Replication))
			}
			if attempt == 1 && errors.Is(err, fs.ErrExist) {
				return err
			}
			// If the NameNode cannot even remove what was begun, the fault is not the DataNodes', and trying others would not help.
			if err == nil || client.Remove(target) != nil || attempt == writeAttempts || ctx.Err() != nil {
				return err
			}
			copies = min(copies, fewestCopies)
		}
	})
	if err != nil {
		return err
	}
	return l.copies.adopt(name, local, size)
}

func upload(ctx context.Context, client *hdfs.Client, source io.Reader, target string, copies int, blockSize int64) (int64, error) {
	file, err := client.CreateFile(target, copies, blockSize, 0o640)
	if errors.Is(err, fs.ErrNotExist) {
		if err = client.MkdirAll(path.Dir(target), 0o750); err == nil {
			file, err = client.CreateFile(target, copies, blockSize, 0o640)
		}
	}
	if err != nil {
		return 0, err
	}
	// A block that is closed without a sync stays in the DataNodes' memory, so each is synced before the next begins.
	var size int64
	for written := blockSize; written == blockSize && err == nil; size += written {
		written, err = copyWithDeadlines(ctx, file, io.LimitReader(source, blockSize), file.SetDeadline)
		if err == nil && written > 0 {
			err = file.Hsync()
		}
	}
	if err == nil {
		err = complete(ctx, file)
	}
	if err != nil {
		_ = file.Abandon()
		return 0, err
	}
	info, err := client.Stat(target)
	if err == nil && info.Size() != size {
		err = fmt.Errorf("%s has %d bytes, and %d were written", target, info.Size(), size)
	}
	return size, err
}

// complete closes a file, asking again while the NameNode has yet to hear from the DataNodes.
func complete(ctx context.Context, file *hdfs.FileWriter) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 1.5, MaxInterval: time.Second}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := file.Close()
		if err != nil && !errors.Is(err, hdfs.ErrReplicating) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(ioTimeout))
	return err
}

// copyWithDeadlines moves the deadline on as bytes flow, since the client takes no context.
func copyWithDeadlines(ctx context.Context, to io.Writer, from io.Reader, setDeadline func(time.Time) error) (int64, error) {
	const step = 4 << 20
	var total int64
	for {
		if err := errors.Join(ctx.Err(), setDeadline(time.Now().Add(ioTimeout))); err != nil {
			return total, err
		}
		n, err := io.Copy(to, io.LimitReader(from, step))
		total += n
		if err != nil || n < step {
			return total, err
		}
	}
}

// Open implements lake.Lake.
func (l *Lake) Open(ctx context.Context, name string) (*os.File, error) {
	if file := l.copies.open(name); file != nil {
		return file, nil
	}
	local, err := os.CreateTemp(l.copies.Folder, "download-")
	if err != nil {
		return nil, err
	}
	var size int64
	err = l.clients.with(ctx, func(client *hdfs.Client) (err error) {
		size, err = download(ctx, client, path.Join(l.root, name), io.NewOffsetWriter(local, 0))
		return err
	})
	if err == nil {
		err = l.copies.adopt(name, local.Name(), size)
	}
	if err != nil {
		return nil, errors.Join(err, local.Close(), os.Remove(local.Name()))
	}
	return local, nil
}

func download(ctx context.Context, client *hdfs.Client, source string, local io.Writer) (int64, error) {
	file, err := client.Open(source)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	size, err := copyWithDeadlines(ctx, local, file, file.SetDeadline)
	if err == nil && size != file.Stat().Size() {
		err = fmt.Errorf("read %d of the %d bytes of %s", size, file.Stat().Size(), source)
	}
	return size, asCorrupt(err)
}

func asCorrupt(err error) error {
	if err != nil && strings.Contains(err.Error(), "invalid checksum") { // the client does not export this error
		return lake.ErrCorrupt
	}
	return err
}

// HasLocal implements lake.Lake.
func (l *Lake) HasLocal(name string) bool { return l.copies.has(name) }

// ReadAt implements lake.Lake.
func (l *Lake) ReadAt(ctx context.Context, name string, into []byte, offset int64) (n int, err error) {
	err = l.clients.with(ctx, func(client *hdfs.Client) error {
		file, err := client.Open(path.Join(l.root, name))
		if err != nil {
			return err
		}
		defer file.Close()
		// The client's own errors for a read past the end would pass for a fault of the connection.
		stored := into[:max(0, min(int64(len(into)), file.Stat().Size()-offset))]
		if err := file.SetDeadline(time.Now().Add(ioTimeout)); err != nil || len(stored) == 0 {
			return err
		}
		n, err = file.ReadAt(stored, offset)
		return asCorrupt(err)
	})
	if err == nil && n < len(into) {
		err = io.EOF
	}
	return n, err
}

// Evict implements lake.Lake.
func (l *Lake) Evict(name string) { l.copies.forget(name) }

// EvictAllBut implements lake.Lake.
func (l *Lake) EvictAllBut(keep func(name string) bool) { l.copies.keepOnly(keep) }

// Remove implements lake.Lake.
func (l *Lake) Remove(ctx context.Context, name string) error {
	l.copies.forget(name)
	return l.clients.with(ctx, func(client *hdfs.Client) error {
		return lake.UnlessMissing(client.RemoveAll(path.Join(l.root, name)))
	})
}

// List implements lake.Lake.
func (l *Lake) List(ctx context.Context, folder string, visit func(lake.Entry)) error {
	var entries []os.FileInfo
	err := l.clients.with(ctx, func(client *hdfs.Client) (err error) {
		entries, err = client.ReadDir(path.Join(l.root, folder))
		return lake.UnlessMissing(err)
	})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if !entry.IsDir() {
			visit(lake.Entry{Name: name, Bytes: entry.Size(), Modified: entry.ModTime()})
		} else if err := l.List(ctx, name, visit); err != nil {
			return err
		}
	}
	return nil
}

// Concerns lists what is amiss with HDFS although it works, each with its remedy. It looks at a file just written.
func (l *Lake) Concerns(ctx context.Context, name string) (concerns []string, err error) {
	err = l.clients.with(ctx, func(client *hdfs.Client) error {
		concerns = nil
		space, spaceErr := client.StatFs()
		info, err := client.Stat(path.Join(l.root, name))
		if err := errors.Join(spaceErr, err); err != nil {
			return err
		}
		if copies := info.(*hdfs.FileInfo).Replication(); copies < fewestCopies {
			concerns = append(concerns, "files have one copy, so a lost disk loses data; "+
				"set dfs.replication to 3, and keep erasure coding off the lake's folder")
		}
		if space.MissingBlocks > 0 {
			missing := fmt.Sprintf("%d blocks are missing; start the DataNodes that are down, and see `hdfs fsck %s`", space.MissingBlocks, l.root)
			concerns = append(concerns, missing)
		}
		if space.Remaining < space.Capacity/20 {
			concerns = append(concerns, "it has under 5% of its space left; add DataNodes, or free some")
		}
		return nil
	})
	return concerns, err
}

// Close implements lake.Lake.
func (l *Lake) Close() error { return l.clients.close() }
