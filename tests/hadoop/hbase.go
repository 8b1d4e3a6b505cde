package hadoop

import (
	"errors"
	"fmt"

	"dossier/tests/daemon"
)

func (c *Cluster) startHBase() error {
	port := c.freePort()
	c.zooKeeper = fmt.Sprintf("%s:%d", c.Host, port)
	authentication, ready := "simple", "Master has completed initialization"
	if c.Kerberos {
		authentication, ready = "kerberos", "Registered as active master"
	}
	err := errors.Join(
		c.write("conf/zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=%s\nclientPort=%d\ntickTime=1000\nmaxClientCnxns=0\nadmin.enableServer=false\n",
			c.Path("zookeeper"), c.Host, port)),
		c.writeSite("hbase", settings{
			"hbase.cluster.distributed":                   true,
			"hbase.rootdir":                               c.fileSystem() + "/hbase",
			"hbase.tmp.dir":                               "${self}",
			"hbase.zookeeper.quorum":                      c.zooKeeper,
			"zookeeper.session.timeout":                   10_000,
			"hbase.wal.provider":                          "filesystem",
			"hbase.master.hostname":                       c.Host,
			"hbase.master.ipc.address":                    c.Host,
			"hbase.master.port":                           c.freePort(),
			"hbase.master.info.port":                      -1,
			"hbase.unsafe.regionserver.hostname":          c.Host,
			"hbase.regionserver.ipc.address":              c.Host,
			"hbase.regionserver.port":                     "${port}",
			"hbase.regionserver.info.port":                -1,
			"hbase.security.authentication":               authentication,
			"hbase.master.kerberos.principal":             serverPrincipal,
			"hbase.master.keytab.file":                    c.Path("server.keytab"),
			"hbase.regionserver.logroll.period":           60_000,
			"hbase.master.store.region.walroll.period.ms": 60_000, // a new log has all DataNodes again
			"ipc.client.rpc-timeout.ms":                   10_000, // or HBase itself waits minutes for a frozen NameNode
			"hbase.master.wait.on.regionservers.timeout":  500,
			"hbase.master.wait.on.regionservers.interval": 500,
		}))
	if err != nil {
		return err
	}
	c.ZooKeeper = c.javaDaemon("zookeeper", "binding to port", nil, "org.apache.zookeeper.server.ZooKeeperServerMain", c.Path("conf/zoo.cfg"))
	if err := daemon.Start(c.ZooKeeper); err != nil {
		return err
	}
	c.Master = c.javaDaemon("master", ready, nil, "org.apache.hadoop.hbase.master.HMaster", "start")
	if c.Kerberos {
		return daemon.Start(c.Master)
	}
	for i := range max(1, c.Options.RegionServers) {
		c.RegionServers = append(c.RegionServers, c.javaDaemon(fmt.Sprint("regionserver-", i), "Serving as",
			settings{"port": c.freePort()}, "org.apache.hadoop.hbase.regionserver.HRegionServer", "start"))
	}
	return daemon.Start(append([]*daemon.Daemon{c.Master}, c.RegionServers...)...)
}
