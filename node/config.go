package node

import (
	"log/slog"
	"runtime"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator"
	"dossier/storage/lake"
	"dossier/storage/store"
)

// Config is a node's settings.
type Config struct {
	Data string
	HTTP string
	// Lake and Store default to folders in Data.
	Lake, Store     string
	TLSCert, TLSKey string
	Rack            string

	Slots        int
	CacheBytes   int64
	MinFreeBytes int64
	MaxBacklog   int
	Retention    time.Duration
	SweepEvery   time.Duration
	// StopGrace is how long requests may go on after the node is told to stop.
	StopGrace time.Duration
	Limits    catalog.Limits
	Sizes     catalog.Sizes

	Log *slog.Logger
	// Wrap, if set, may put layers around the back ends, as tests do to inject faults.
	Wrap func(*Backends)
}

// Backends are the three places where a node keeps things.
type Backends struct {
	Lake  lake.Lake
	Store store.Store
	Log   coordinator.Log
}

// DefaultConfig is a single node with embedded storage.
func DefaultConfig() Config {
	return Config{
		HTTP: client.DefaultAddress, Rack: "default",
		Slots: runtime.GOMAXPROCS(0), CacheBytes: 20 << 30, MinFreeBytes: 256 << 20, MaxBacklog: 1000,
		Retention: 90 * 24 * time.Hour, SweepEvery: 30 * time.Second, StopGrace: 10 * time.Second,
		Limits: catalog.DefaultLimits(), Sizes: catalog.DefaultSizes(), Log: slog.Default(),
	}
}
