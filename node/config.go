package node

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/ingest/program"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/store"
	"dossier/storage/store/hbase"
)

// Config is a node's settings.
type Config struct {
	// Version is the program's.
	Version string
	Data    string
	HTTP    string
	// HTTPConnections is how many the API keeps open at once.
	HTTPConnections int
	// PG is the address for PostgreSQL's protocol, if there is one.
	PG string
	// SQLMemory and SQLTimeout bound each of the SQLQueries that run at once.
	SQLMemory                                                               int64
	SQLTimeout                                                              time.Duration
	SQLQueries                                                              int
	OIDCIssuer, OIDCAudience, OIDCClientID, OIDCGroupsClaim, OIDCSecretFile string
	CORSOrigins                                                             []string
	// SFTP is the address for senders, if there is one.
	SFTP                       string
	PGPKeys, PGPPassphraseFile string
	Preprocess                 program.Commands
	// AfterDir has the commands that `after` may name.
	AfterDir string
	// Lake and Store default to folders in Data.
	Lake, Store string
	Hadoop      hdfs.Site
	// HBase takes its login from Hadoop.
	HBase hbase.Site
	// Spark is a Spark Connect server, if there is one, for builds of SparkRows or more.
	Spark     string
	SparkRows int64
	// TLSCert and TLSKey serve the API, and with TLSCA the cluster port too. Without them the built-in CA does, and adds TLSNames.
	TLSCert, TLSKey, TLSCA string
	TLSNames               []string
	CertificateLifetime    time.Duration

	// Cluster is the address for other nodes. Join has members' addresses, and counts only on a first start.
	Cluster       string
	Join          []string
	JoinTokenFile string
	Rack          string
	// Lease is how long a node may be silent before its tasks move on. An election starts after a fifth of it.
	Lease time.Duration
	// PIIPatience is how long the node shows PII after it last heard a leader.
	PIIPatience time.Duration

	// BackupEvery is how often the lake gets the whole state. With a passphrase it gets the keys too.
	BackupEvery          time.Duration
	BackupPassphraseFile string

	Slots        int
	CacheBytes   int64
	MinFreeBytes int64
	MaxBacklog   int
	Retention    time.Duration
	SweepEvery   time.Duration
	// ScrubEvery is how often a slow scrub starts. Zero is never.
	ScrubEvery time.Duration
	// ReadPatience is how long a read of documents waits for memory.
	ReadPatience time.Duration
	// StopGrace is how long requests may go on after the node is told to stop.
	StopGrace time.Duration
	Limits    catalog.Limits
	Sizes     catalog.Sizes

	Log *slog.Logger
	// Clock is the wall clock.
	Clock func() time.Time
	// Wrap, if set, may put layers around the back ends, as tests do to inject faults.
	Wrap func(*Backends)
}

// Backends are the lake, the store and the Raft log.
type Backends struct {
	Lake  lake.Lake
	Store store.Store
	Log   coordinator.Log
}

// DefaultConfig is a single node with embedded storage.
func DefaultConfig() Config {
	return Config{
		HTTP: client.DefaultAddress, Rack: "default", Lease: 5 * time.Second, PIIPatience: 15 * time.Minute, CertificateLifetime: 90 * 24 * time.Hour,
		Slots: runtime.GOMAXPROCS(0), CacheBytes: 20 << 30, MinFreeBytes: 256 << 20, MaxBacklog: 1000,
		Preprocess:      program.Commands{Timeout: 10 * time.Minute, MemoryBytes: 2 << 30},
		HTTPConnections: openFileLimit() / 2,
		SparkRows:       300_000_000, BackupEvery: time.Hour,
		SQLMemory: 2 << 30, SQLTimeout: 10 * time.Minute, SQLQueries: 4, OIDCGroupsClaim: "groups",
		Retention: 90 * 24 * time.Hour, SweepEvery: 30 * time.Second, ScrubEvery: 7 * 24 * time.Hour, StopGrace: 10 * time.Second,
		ReadPatience: 30 * time.Second,
		Limits:       catalog.DefaultLimits(), Sizes: catalog.DefaultSizes(), Log: slog.Default(),
		Clock: time.Now,
	}
}

func openFileLimit() int {
	limit := syscall.Rlimit{Cur: math.MaxInt32}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only for an unknown resource
	return int(min(limit.Cur, math.MaxInt32))
}

// readBytes is what reads of documents share: a sixth of the memory, where sorts and writers have a third.
func (c Config) readBytes() int64 { return c.Sizes.HeldBytes / 2 }

func (c *Config) fillStorage() {
	c.Lake = cmp.Or(c.Lake, filepath.Join(c.Data, "lake"))
	c.Store = cmp.Or(c.Store, filepath.Join(c.Data, "store"))
}

// Whoever reads the lake can guess at the passphrase for as long as they like.
const shortestPassphrase = 16

// BackupPassphrase reads the passphrase from its file. It is nil if no file is set.
func (c Config) BackupPassphrase() ([]byte, error) {
	if c.BackupPassphraseFile == "" {
		return nil, nil
	}
	text, err := os.ReadFile(c.BackupPassphraseFile)
	text = bytes.TrimSpace(text)
	if err == nil && len(text) < shortestPassphrase {
		err = fmt.Errorf("it needs at least %d characters; make one with `openssl rand -base64 24`", shortestPassphrase)
	}
	if err != nil {
		return nil, fmt.Errorf("--backup-passphrase-file: %w", err)
	}
	return text, nil
}

func (c Config) hbaseSite() hbase.Site {
	site := c.HBase
	site.Login = c.Hadoop.Credentials()
	return site
}
