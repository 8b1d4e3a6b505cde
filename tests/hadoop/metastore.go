package hadoop

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"dossier/tests/daemon"
)

//go:embed metastore/*.java
var metastoreSources embed.FS

// MetastoreOptions describe a Hive metastore. The zero value is one as a site has it.
type MetastoreOptions struct {
	// Protection is its hadoop.rpc.protection, if the cluster has Kerberos. The default is authentication.
	Protection string
	// NoLocks leaves out the tables for transactions, as in a metastore whose schema made itself.
	NoLocks bool
}

// Metastore is a Hive metastore with a Derby database of its own.
type Metastore struct {
	*daemon.Daemon
	// URI is its thrift:// address.
	URI string
	// Conf is a folder with its hive-site.xml, beside copies of the cluster's settings.
	Conf string
}

// OpenBare starts a cluster without HDFS and HBase, for a metastore or a Spark that works on local files. With kerberos it has a KDC.
func OpenBare(kerberos bool) (_ *Cluster, err error) {
	c := &Cluster{Options: Options{Host: "127.0.0.1", Kerberos: kerberos}}
	if c.folder, err = os.MkdirTemp("", "dossier-hadoop-"); err != nil {
		return nil, err
	}
	core := settings{"hadoop.tmp.dir": c.Path("tmp")}
	if kerberos {
		core["hadoop.security.authentication"] = "kerberos"
		err = c.startKDC()
	}
	if err = errors.Join(err, c.writeSite("core", core)); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// StartMetastore starts the metastore that the Python's pyspark package has among its jars. It asks for Kerberos if the cluster has it.
// Its settings go into the cluster's too, so a Spark that starts later uses it.
func (c *Cluster) StartMetastore(python string, options MetastoreOptions) (*Metastore, error) {
	home, err := sparkHome(python)
	if err != nil {
		return nil, err
	}
	port := c.freePort()
	name := fmt.Sprint("hive-", port)
	m := &Metastore{URI: fmt.Sprintf("thrift://%s:%d", c.Host, port), Conf: c.Path(name + "/conf")}
	classes, jars := c.Path(name+"/classes"), home+"/jars/*"
	if err := errors.Join(c.configureMetastore(m, options), os.CopyFS(classes, metastoreSources)); err != nil {
		return nil, err
	}
	sources, _ := filepath.Glob(classes + "/metastore/*.java")
	compile := append([]string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", jars, "-d", classes}, sources...)
	if err := daemon.Run(exec.Command("javac", compile...)); err != nil {
		return nil, err
	}
	own := settings{
		"self": c.Path(name), "host": c.Host, "locks": !options.NoLocks,
		"java.net.preferIPv4Stack": true, "java.security.krb5.conf": c.Path("krb5.conf"), "derby.system.durability": "test",
		// Hive takes a Java property before its files. An address in its own settings would make it a client of itself.
		"hive.metastore.uris": "", "javax.jdo.option.ConnectionURL": "jdbc:derby:" + c.Path(name+"/derby") + ";create=true",
		"hive.metastore.schema.verification": false, "datanucleus.schema.autoCreateAll": true, "hive.metastore.server.min.threads": 4,
		"datanucleus.connectionPoolingType": "HikariCP", "log4j2.configurationFile": m.Conf + "/log4j2.properties",
		"log4j.configurationFile": m.Conf + "/log4j2.properties",
	}
	m.Daemon = c.daemon(name, "TCP keepalive", func() *exec.Cmd {
		flags := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", strings.Join([]string{classes, m.Conf, jars}, ":")}
		for key, value := range own {
			flags = append(flags, fmt.Sprintf("-D%s=%v", key, value))
		}
		command := exec.Command("java", append(flags, "--add-opens=java.base/java.net=ALL-UNNAMED", "Metastore", "-p", fmt.Sprint(port))...)
		command.Dir = c.Path(name)
		return command
	})
	return m, daemon.Start(m.Daemon)
}

func (c *Cluster) configureMetastore(m *Metastore, options MetastoreOptions) error {
	site := settings{"hive.metastore.uris": m.URI, "hive.metastore.warehouse.dir": "file://" + c.Path("warehouse")}
	if c.Kerberos {
		site["hive.metastore.sasl.enabled"], site["hadoop.rpc.protection"] = true, cmp.Or(options.Protection, "authentication")
		site["hive.metastore.kerberos.principal"], site["hive.metastore.kerberos.keytab.file"] = "hadoop/"+c.Host+"@"+realm, c.Path("server.keytab")
	}
	if err := c.writeSite("hive", site); err != nil {
		return err
	}
	if err := os.CopyFS(m.Conf, os.DirFS(c.Path("conf"))); err != nil {
		return err
	}
	return os.WriteFile(m.Conf+"/log4j2.properties", []byte(`rootLogger.level=info
rootLogger.appenderRef.out.ref=out
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %m%n
`), 0o600)
}
