package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"dossier/tests/daemon"
)

const nameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"

func (c *Cluster) fileSystem() string {
	if c.Standby {
		return "hdfs://test"
	}
	return "hdfs://" + c.NameNodeAddresses[0]
}

func (c *Cluster) configureHDFS() error {
	c.NameNodeAddresses = []string{fmt.Sprint(c.Host, ":", c.serverPort())}
	site := settings{
		"dfs.replication": min(max(1, c.Options.DataNodes), 3), "dfs.namenode.safemode.extension": 0, "dfs.heartbeat.interval": "1s",
		"dfs.namenode.name.dir": "file://${self}", "dfs.datanode.data.dir": "file://${self}", "dfs.datanode.hostname": c.Host,
		"dfs.namenode.datanode.registration.ip-hostname-check": false, "dfs.namenode.http-address": c.Host + ":0",
		"dfs.datanode.address": c.bindAddress() + ":${port}", "dfs.datanode.ipc.address": c.Host + ":0", "dfs.datanode.http.address": c.Host + ":0",
		"dfs.namenode.avoid.write.stale.datanode": true, "dfs.namenode.stale.datanode.interval": 3000, "dfs.namenode.rpc-bind-host": c.bindAddress(),
		// HBase's log must go on when one of few DataNodes is lost.
		"dfs.client.block.write.replace-datanode-on-failure.policy": "ALWAYS", "dfs.client.block.write.replace-datanode-on-failure.best-effort": true,
	}
	if c.SmallBlocks {
		site["dfs.blocksize"] = 4 << 20
	}
	if c.Standby {
		c.NameNodeAddresses = append(c.NameNodeAddresses, fmt.Sprint(c.Host, ":", c.serverPort()))
		site["dfs.nameservices"], site["dfs.ha.namenodes.test"], site["dfs.ha.namenode.id"] = "test", "nn0,nn1", "${id}"
		site["dfs.namenode.shared.edits.dir"], site["dfs.client.failover.sleep.max.millis"] = "file://"+c.Path("edits"), 1000
		site["dfs.client.failover.max.attempts"] = 120
		site["dfs.client.failover.proxy.provider.test"] = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
		for i, address := range c.NameNodeAddresses {
			site[fmt.Sprint("dfs.namenode.rpc-address.test.nn", i)], site[fmt.Sprint("dfs.namenode.http-address.test.nn", i)] = address, c.freeAddress()
		}
	}
	core := settings{"fs.defaultFS": c.fileSystem(), "hadoop.tmp.dir": c.Path("tmp")}
	if c.Kerberos {
		c.secure(core, site)
	}
	maps.Copy(core, c.overrides)
	maps.Copy(site, c.overrides)
	err := errors.Join(c.writeSite("core", core), c.writeSite("hdfs", site), c.write("conf/log4j.properties", `log4j.rootLogger=INFO,out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.PatternLayout
log4j.appender.out.layout.ConversionPattern=%d %p %m%n
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=WARN
`))
	// The jars lack the status pages, whose folders the servers insist on.
	for _, page := range []string{"hdfs", "datanode", "static"} {
		err = errors.Join(err, os.MkdirAll(c.Path("conf/webapps/"+page), 0o700))
	}
	return err
}

func (c *Cluster) startHDFS() error {
	if err := c.configureHDFS(); err != nil {
		return err
	}
	if err := daemon.Run(c.java("namenode-0", settings{"id": "nn0"}, nameNodeClass, "-format", "-nonInteractive")); err != nil {
		return err
	}
	if c.Standby {
		if err := os.CopyFS(c.Path("namenode-1"), os.DirFS(c.Path("namenode-0"))); err != nil {
			return err
		}
	}
	for i := range c.NameNodeAddresses {
		c.NameNodes = append(c.NameNodes, c.javaDaemon(fmt.Sprint("namenode-", i), "NameNode RPC up at", settings{"id": fmt.Sprint("nn", i)}, nameNodeClass))
	}
	for i := range max(1, c.Options.DataNodes) {
		c.DataNodes = append(c.DataNodes, c.javaDaemon(fmt.Sprint("datanode-", i), "uccessfully sent block report",
			settings{"port": c.serverPort()}, "org.apache.hadoop.hdfs.server.datanode.DataNode"))
	}
	if err := daemon.Start(slices.Concat(c.NameNodes, c.DataNodes)...); err != nil || !c.Standby {
		return err
	}
	return c.activate()
}

// asSuperuser runs one of Hadoop's tools as the servers' own user.
func (c *Cluster) asSuperuser(class string, arguments ...string) error {
	command := c.java("admin", nil, class, arguments...)
	command.Env = append(os.Environ(), "KRB5PRINCIPAL=hadoop/"+c.Host, "KRB5KEYTAB="+c.Path("server.keytab"))
	return daemon.Run(command)
}

// Shell runs `hdfs dfs`.
func (c *Cluster) Shell(arguments ...string) error {
	return c.asSuperuser("org.apache.hadoop.fs.FsShell", arguments...)
}

func (c *Cluster) activate() error {
	return c.asSuperuser("org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-Dipc.client.connect.max.retries=0",
		"-transitionToActive", "--forceactive", fmt.Sprint("nn", c.active))
}

// ActiveNameNode is the one that was last made active.
func (c *Cluster) ActiveNameNode() *daemon.Daemon { return c.NameNodes[c.active] }

// StandbyNameNode is the other.
func (c *Cluster) StandbyNameNode() *daemon.Daemon { return c.NameNodes[1-c.active] }

// FailOver kills the active NameNode and makes the other active. Started again, the first is the standby.
func (c *Cluster) FailOver() (lost *daemon.Daemon, err error) {
	lost = c.ActiveNameNode()
	lost.Kill()
	return lost, c.ActivateStandby()
}

// ActivateStandby fences nothing, so the active NameNode must be dead or frozen, and come back only by a new start.
func (c *Cluster) ActivateStandby() error {
	c.active = 1 - c.active
	return c.activate()
}
