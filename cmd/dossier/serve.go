package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"dossier/client"
	"dossier/model"
	"dossier/node"
)

// Each flag also comes from DOSSIER_ and its name in capitals, or from the configuration file.
type serveCommand struct {
	Config string `help:"YAML file of settings, by flag name. Flags and DOSSIER_ variables override it." placeholder:"FILE"`

	Data    string `help:"Folder for this node's state, and for the embedded lake and store." default:"./data" placeholder:"DIR"`
	HTTP    string `name:"http" help:"Address of the API. Any but loopback needs TLS." default:"${http}"`
	Lake    string `help:"Where files live: a folder, or hdfs://HOST:PORT/PATH. Default: DIR/lake." placeholder:"URL"`
	Store   string `help:"Where documents live: a folder, or hbase://ZOOKEEPER:PORT/PREFIX. Default: DIR/store." placeholder:"URL"`
	TLSCert string `name:"tls-cert" help:"PEM certificate chain for the API." placeholder:"FILE"`
	TLSKey  string `name:"tls-key" help:"PEM key of that certificate." placeholder:"FILE"`
	Rack    string `help:"Where this node stands." default:"${rack}"`

	Workers   int        `help:"Large tasks to run at once." default:"${workers}"`
	CacheSize size       `help:"Local copies of HDFS files to keep." default:"${cache}"`
	Retention period     `help:"How far back as_of reaches." default:"${retention}"`
	LogLevel  slog.Level `help:"debug, info, warn or error." default:"info"`

	MaxFileSize     size  `group:"Limits" help:"One file as sent." default:"${file}"`
	MaxFiles        int   `group:"Limits" help:"Files in one delivery." default:"${files}"`
	MaxUnpackedSize size  `group:"Limits" help:"One file unpacked." default:"${unpacked}"`
	MaxUnpackRatio  int64 `group:"Limits" help:"Unpacked bytes for each packed one, after the first GiB." default:"${ratio}"`
	MaxArchiveDepth int   `group:"Limits" help:"Layers of packing." default:"${depth}"`
	MaxColumns      int   `group:"Limits" help:"Columns in a file." default:"${columns}"`
	MaxLineSize     size  `group:"Limits" help:"One row of a file." default:"${line}"`
	MaxJSONDepth    int   `group:"Limits" name:"max-json-depth" help:"Nesting in a JSON value." default:"${json}"`
	MaxKeySize      size  `group:"Limits" help:"A document's key." default:"${key}"`
	MaxDocumentSize size  `group:"Limits" help:"One document." default:"${document}"`
	MaxBacklog      int   `group:"Limits" help:"Deliveries waiting, past which new ones get 503." default:"${backlog}"`
	MinFreeDisk     size  `group:"Limits" help:"Disk to keep free, below which deliveries get 503." default:"${free}"`
}

func serveOptions() []kong.Option {
	c := node.DefaultConfig()
	l, vars := c.Limits, kong.Vars{}
	for name, value := range map[string]any{
		"http": c.HTTP, "rack": c.Rack, "workers": c.Slots, "cache": size(c.CacheBytes), "retention": period(c.Retention),
		"file": size(l.FileBytes), "files": l.Files, "unpacked": size(l.UnpackedBytes), "ratio": l.UnpackRatio, "depth": l.ArchiveDepth,
		"columns": l.Columns, "line": size(l.LineBytes), "json": l.JSONDepth, "key": size(l.KeyBytes), "document": size(l.DocumentBytes),
		"backlog": c.MaxBacklog, "free": size(c.MinFreeBytes),
	} {
		vars[name] = fmt.Sprint(value)
	}
	return []kong.Option{vars, kong.PostBuild(func(k *kong.Kong) error {
		for _, flag := range k.Model.Children[0].Flags {
			flag.Envs = []string{"DOSSIER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
			flag.Tag.Envs = flag.Envs
		}
		return nil
	})}
}

// BeforeResolve gives flags their values from the configuration file.
func (s *serveCommand) BeforeResolve(ctx *kong.Context) error {
	flags := ctx.Selected().Flags
	path := fmt.Sprint(ctx.FlagValue(flags[0]))
	if path == "" {
		return nil
	}
	settings, err := readSettings(path, flags[1:])
	ctx.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if value, found := settings[flag.Name]; found && os.Getenv(flag.Envs[0]) == "" {
			return value, nil
		}
		return nil, nil
	}))
	return err
}

func readSettings(path string, flags []*kong.Flag) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var written map[string]yaml.Node
	if err := yaml.Unmarshal(text, &written); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var names []string
	for _, flag := range flags {
		names = append(names, flag.Name)
	}
	settings := map[string]string{}
	for key, value := range written {
		name := strings.ReplaceAll(key, "_", "-")
		if !slices.Contains(names, name) {
			err = errors.Join(err, fmt.Errorf("%s:%d: unknown setting %q; %s", path, value.Line, key, model.Suggest(name, names)))
		} else if value.Kind != yaml.ScalarNode {
			err = errors.Join(err, fmt.Errorf("%s:%d: %s takes a single value", path, value.Line, key))
		}
		settings[name] = value.Value
	}
	return settings, err
}

// The formats count bytes in 32 bits, and HBase refuses row keys of 32 KiB.
const (
	largestRow = 1 << 30
	largestKey = 8 << 10
)

func (s *serveCommand) Validate() error {
	if min(int64(s.Workers), int64(s.MaxFileSize), int64(s.MaxFiles), int64(s.MaxUnpackedSize), s.MaxUnpackRatio, int64(s.MaxArchiveDepth), int64(s.MaxColumns),
		int64(s.MaxLineSize), int64(s.MaxJSONDepth), int64(s.MaxKeySize), int64(s.MaxDocumentSize), int64(s.MaxBacklog)) < 1 {
		return errors.New("--workers and every --max- setting must be at least 1")
	}
	if s.MaxLineSize > largestRow/4 || s.MaxDocumentSize > largestRow || s.MaxKeySize > largestKey {
		return errors.New("--max-line-size may be at most 256MiB, --max-document-size 1GiB and --max-key-size 8KiB")
	}
	return nil
}

func (s *serveCommand) nodeConfig() node.Config {
	c := node.DefaultConfig()
	c.Data, c.HTTP, c.Lake, c.Store, c.TLSCert, c.TLSKey, c.Rack = s.Data, s.HTTP, s.Lake, s.Store, s.TLSCert, s.TLSKey, s.Rack
	c.Slots, c.CacheBytes, c.Retention = s.Workers, int64(s.CacheSize), time.Duration(s.Retention)
	c.MaxBacklog, c.MinFreeBytes = s.MaxBacklog, int64(s.MinFreeDisk)
	l := &c.Limits
	l.FileBytes, l.Files, l.UnpackedBytes, l.UnpackRatio, l.ArchiveDepth = int64(s.MaxFileSize), s.MaxFiles, int64(s.MaxUnpackedSize), s.MaxUnpackRatio, s.MaxArchiveDepth
	l.Columns, l.LineBytes, l.JSONDepth, l.KeyBytes, l.DocumentBytes = s.MaxColumns, int(s.MaxLineSize), s.MaxJSONDepth, int(s.MaxKeySize), int(s.MaxDocumentSize)
	return c
}

func (s *serveCommand) Run(ctx context.Context) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: s.LogLevel}))
	slog.SetDefault(log)
	slog.SetLogLoggerLevel(slog.LevelDebug) // the ZooKeeper client chatters through package log

	n, err := node.Open(ctx, s.nodeConfig())
	if err != nil {
		return err
	}
	if withdraw, err := (client.LocalNode{Address: n.URL, TokenFile: n.TokenFile}).Announce(); err != nil {
		log.Warn("commands will need DOSSIER_ADDR and DOSSIER_TOKEN to find this node", "error", err)
	} else {
		defer withdraw()
	}
	log.Info("serving", "url", n.URL, "token_file", n.TokenFile)
	return n.Run(ctx)
}
