package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"dossier/catalog"
	"dossier/node"
)

// settings are a node's flags. Each can also come from a variable, such as DOSSIER_MAX_FILES for --max-files, or from the configuration file.
type settings struct {
	Config string `help:"YAML file of settings, by flag name. Flags and DOSSIER_ variables override it." placeholder:"FILE"`

	Data  string `help:"Folder for this node's state, and for the embedded lake and store." default:"./data" placeholder:"DIR"`
	HTTP  string `name:"http" help:"Address of the API. Any but loopback gets TLS." default:"${http}"`
	Lake  string `help:"Where files live: a folder, hdfs://HOST:PORT/PATH or hdfs://NAMESERVICE/PATH. Default: DIR/lake." placeholder:"URL"`
	Store string `help:"Where documents live: a folder, or hbase://ZOOKEEPER:PORT/[NAMESPACE:]PREFIX. Default: DIR/store." placeholder:"URL"`

	SFTP              string `group:"Senders" name:"sftp" help:"Address of the SFTP server. Default: none." placeholder:"HOST:PORT"`
	PGPKeys           string `group:"Senders" name:"pgp-keys" help:"Private keys that decrypt files, from gpg --export-secret-keys." placeholder:"FILE"`
	PGPPassphraseFile string `group:"Senders" name:"pgp-passphrase-file" help:"File with their passphrase." placeholder:"FILE"`
	PreprocessDir     string `group:"Senders" help:"${preprocessDirHelp}" placeholder:"DIR"`
	PreprocessTimeout period `group:"Senders" help:"How long one may run." default:"${preprocessTime}"`
	PreprocessMemory  size   `group:"Senders" help:"How much memory each of its processes may take." default:"${preprocessMemory}"`

	AfterDir string `help:"Folder of the commands that a model may name in after. Default: none is allowed." placeholder:"DIR"`

	PG              string `group:"SQL and access" name:"pg" help:"${pgHelp}" placeholder:"HOST:PORT"`
	SQLMemory       size   `group:"SQL and access" name:"sql-memory" help:"Memory of each query, view and check, on top of --memory." default:"${sqlMemory}"`
	SQLTimeout      period `group:"SQL and access" name:"sql-timeout" help:"How long a query, view or check may take." default:"${sqlTimeout}"`
	SQLQueries      int    `group:"SQL and access" name:"sql-queries" help:"Queries to run at once. Others wait." default:"${sqlQueries}"`
	OIDCIssuer      string `group:"SQL and access" name:"oidc-issuer" help:"Identity provider whose tokens are taken." placeholder:"URL"`
	OIDCAudience    string `group:"SQL and access" name:"oidc-audience" help:"The audience that they must have." placeholder:"NAME"`
	OIDCClientID    string `group:"SQL and access" name:"oidc-client-id" help:"The console's client ID, if that is not the audience." placeholder:"ID"`
	OIDCSecretFile  string `group:"SQL and access" name:"oidc-secret-file" help:"The console's client secret, if the provider wants one." placeholder:"FILE"`
	OIDCGroupsClaim string `group:"SQL and access" name:"oidc-groups-claim" help:"The claim that has the bearer's groups." default:"${groupsClaim}"`
	CORSOrigins     string `group:"SQL and access" name:"cors-origins" help:"${originsHelp}" placeholder:"ORIGINS"`

	Cluster       string `group:"Cluster" help:"Address at which other nodes reach this one, over TCP and UDP." placeholder:"HOST:PORT"`
	Join          string `group:"Cluster" help:"Cluster addresses of members, with commas. It counts only on a first start." placeholder:"HOST:PORT"`
	JoinTokenFile string `group:"Cluster" help:"File with the output of cluster token." placeholder:"FILE"`
	Rack          string `group:"Cluster" help:"Where this node stands. Voters are spread over racks." default:"${rack}"`
	Lease         period `group:"Cluster" help:"How long a node may be silent before its tasks move on. Give all nodes the same." default:"${lease}"`

	TLSCert  string `group:"TLS" name:"tls-cert" help:"${certHelp}" placeholder:"FILE"`
	TLSKey   string `group:"TLS" name:"tls-key" help:"PEM key of that certificate." placeholder:"FILE"`
	TLSCA    string `group:"TLS" name:"tls-ca" help:"The site's PEM CA. With it, nodes use that certificate between them too." placeholder:"FILE"`
	TLSNames string `group:"TLS" name:"tls-names" help:"More names for the built-in certificate, such as a load balancer's, with commas." placeholder:"NAMES"`

	HadoopConf string `group:"Hadoop" help:"Folder with core-site.xml and hdfs-site.xml. Default: HADOOP_CONF_DIR." placeholder:"DIR"`
	Keytab     string `group:"Hadoop" help:"Kerberos keytab for HDFS and HBase." placeholder:"FILE"`
	Principal  string `group:"Hadoop" help:"Who to log in as; _HOST is this host. Default: the keytab's first." placeholder:"NAME"`
	Krb5Conf   string `group:"Hadoop" name:"krb5-conf" help:"Kerberos configuration. Default: KRB5_CONFIG, or /etc/krb5.conf." placeholder:"FILE"`

	HBaseConf string `group:"Hadoop" name:"hbase-conf" help:"Folder with hbase-site.xml, for an HBase with Kerberos or TLS." placeholder:"DIR"`
	HBaseCA   string `group:"Hadoop" name:"hbase-ca" help:"CAs of HBase's certificates. Default: the machine's." placeholder:"FILE"`
	HBaseCert string `group:"Hadoop" name:"hbase-cert" help:"This node's certificate for HBase's TLS." placeholder:"FILE"`
	HBaseKey  string `group:"Hadoop" name:"hbase-key" help:"The key of that certificate." placeholder:"FILE"`

	Spark         string `group:"Hadoop" help:"Spark Connect server for the largest builds. Default: none." placeholder:"sc://HOST:PORT"`
	SparkFromRows int64  `group:"Hadoop" help:"How many rows a build must have to go to Spark." default:"${sparkRows}"`

	Memory     size       `help:"${memoryHelp}" default:"${memory}"`
	Workers    *int       `help:"Large tasks to run at once. Default: one for each core, as far as the memory goes." placeholder:"N"`
	CacheSize  size       `help:"Local copies of HDFS files to keep." default:"${cache}"`
	Retention  period     `help:"How far back as_of reaches." default:"${retention}"`
	ScrubEvery period     `help:"How often every stored file is checked, slowly." default:"${scrubEvery}"`
	LogLevel   slog.Level `help:"debug, info, warn or error." default:"info"`
	LogFormat  string     `help:"text or json." enum:"text,json" default:"text"`

	BackupEvery          period `group:"Backup" help:"How often the lake gets the whole state. Changes go there as they happen." default:"${backupEvery}"`
	BackupPassphraseFile string `group:"Backup" help:"File with a passphrase. With it, the lake's backup has the keys too, encrypted." placeholder:"FILE"`

	MaxFileSize       size  `group:"Limits" help:"One file as sent." default:"${file}"`
	MaxFiles          int   `group:"Limits" help:"Files in one delivery." default:"${files}"`
	MaxUnpackedSize   size  `group:"Limits" help:"One file unpacked." default:"${unpacked}"`
	MaxUnpackRatio    int64 `group:"Limits" help:"Unpacked bytes for each packed one, after the first GiB." default:"${ratio}"`
	MaxArchiveDepth   int   `group:"Limits" help:"Layers of packing." default:"${depth}"`
	MaxArchiveMembers int   `group:"Limits" help:"Members in an archive." default:"${members}"`
	MaxColumns        int   `group:"Limits" help:"Columns in a file." default:"${columns}"`
	MaxLineSize       size  `group:"Limits" help:"One row of a file." default:"${line}"`
	MaxJSONDepth      int   `group:"Limits" name:"max-json-depth" help:"Nesting in a JSON value." default:"${json}"`
	MaxKeySize        size  `group:"Limits" help:"A document's key." default:"${key}"`
	MaxDocumentSize   size  `group:"Limits" help:"One document." default:"${document}"`
	MaxBacklog        int   `group:"Limits" help:"Deliveries waiting, past which new ones get 503." default:"${backlog}"`
	MinFreeDisk       size  `group:"Limits" help:"Disk to keep free, below which deliveries get 503." default:"${free}"`
}

// serveOptions gives kong the settings' defaults, and the names of their environment variables.
func serveOptions() []kong.Option {
	c := node.DefaultConfig()
	l, vars := c.Limits, kong.Vars{}
	for name, value := range map[string]any{
		"http": c.HTTP, "rack": c.Rack, "lease": period(c.Lease), "sparkRows": c.SparkRows,
		"memory": fmt.Sprint(defaultMemory()>>20, "MiB"), "cache": size(c.CacheBytes),
		"retention": period(c.Retention), "scrubEvery": period(c.ScrubEvery), "backupEvery": period(c.BackupEvery),
		"preprocessTime": period(c.Preprocess.Timeout), "preprocessMemory": size(c.Preprocess.MemoryBytes),
		"sqlMemory": size(c.SQLMemory), "sqlTimeout": period(c.SQLTimeout), "sqlQueries": c.SQLQueries, "groupsClaim": c.OIDCGroupsClaim,
		"file": size(l.FileBytes), "files": l.Files, "backlog": c.MaxBacklog, "free": size(c.MinFreeBytes),
		"unpacked": size(l.UnpackedBytes), "ratio": l.UnpackRatio, "depth": l.ArchiveDepth, "members": l.ArchiveMembers,
		"columns": l.Columns, "line": size(l.LineBytes), "json": l.JSONDepth, "key": size(l.KeyBytes), "document": size(l.DocumentBytes),
	} {
		vars[name] = fmt.Sprint(value)
	}
	return []kong.Option{vars, kong.PostBuild(func(k *kong.Kong) error {
		for _, command := range k.Model.Children {
			for _, flag := range command.Flags {
				if slices.Contains([]string{"serve", "doctor", "restore", "move"}, command.Name) && !flag.IsBool() { // no setting is a switch
					flag.Envs = []string{"DOSSIER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
					flag.Tag.Envs = flag.Envs
				}
			}
		}
		return nil
	})}
}

func (s *settings) startLog() *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if s.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
	slog.SetLogLoggerLevel(slog.LevelDebug) // the ZooKeeper client chatters through package log
	return slog.Default()
}

func commaList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func (s *settings) nodeConfig() node.Config {
	c := node.DefaultConfig()
	c.Version = version
	c.Data, c.HTTP, c.Lake, c.Store = s.Data, s.HTTP, s.Lake, s.Store

	c.SFTP, c.PGPKeys, c.PGPPassphraseFile = s.SFTP, s.PGPKeys, s.PGPPassphraseFile
	c.Preprocess.Folder, c.AfterDir = s.PreprocessDir, s.AfterDir
	c.Preprocess.Timeout, c.Preprocess.MemoryBytes = time.Duration(s.PreprocessTimeout), int64(s.PreprocessMemory)

	c.PG, c.CORSOrigins = s.PG, commaList(s.CORSOrigins)
	c.SQLMemory, c.SQLTimeout, c.SQLQueries = int64(s.SQLMemory), time.Duration(s.SQLTimeout), s.SQLQueries
	c.OIDCIssuer, c.OIDCAudience, c.OIDCGroupsClaim, c.OIDCSecretFile = s.OIDCIssuer, s.OIDCAudience, s.OIDCGroupsClaim, s.OIDCSecretFile
	c.OIDCClientID = s.OIDCClientID

	c.Cluster, c.Join, c.JoinTokenFile = s.Cluster, commaList(s.Join), s.JoinTokenFile
	c.Rack, c.Lease = s.Rack, time.Duration(s.Lease)
	c.TLSCert, c.TLSKey, c.TLSCA, c.TLSNames = s.TLSCert, s.TLSKey, s.TLSCA, commaList(s.TLSNames)

	c.Hadoop.Conf = cmp.Or(s.HadoopConf, os.Getenv("HADOOP_CONF_DIR"))
	c.Hadoop.Krb5Conf = cmp.Or(s.Krb5Conf, os.Getenv("KRB5_CONFIG"))
	c.Hadoop.Keytab, c.Hadoop.Principal = s.Keytab, s.Principal
	c.HBase.Conf, c.HBase.CA, c.HBase.Cert, c.HBase.Key = s.HBaseConf, s.HBaseCA, s.HBaseCert, s.HBaseKey
	c.Spark, c.SparkRows = s.Spark, s.SparkFromRows

	c.Slots, c.CacheBytes = s.workers(), int64(s.CacheSize)
	c.Sizes = catalog.SizesFor(int64(s.Memory), c.Slots)
	c.Retention, c.ScrubEvery = time.Duration(s.Retention), time.Duration(s.ScrubEvery)
	c.BackupEvery, c.BackupPassphraseFile = time.Duration(s.BackupEvery), s.BackupPassphraseFile

	c.MaxBacklog, c.MinFreeBytes = s.MaxBacklog, int64(s.MinFreeDisk)
	l := &c.Limits
	l.FileBytes, l.Files = int64(s.MaxFileSize), s.MaxFiles
	l.UnpackedBytes, l.UnpackRatio = int64(s.MaxUnpackedSize), s.MaxUnpackRatio
	l.ArchiveDepth, l.ArchiveMembers = s.MaxArchiveDepth, s.MaxArchiveMembers
	l.Columns, l.LineBytes, l.JSONDepth = s.MaxColumns, int(s.MaxLineSize), s.MaxJSONDepth
	l.KeyBytes, l.DocumentBytes = int(s.MaxKeySize), int(s.MaxDocumentSize)
	return c
}
